import numpy as np
import pytest

from mammogaze.core.parallel import Runner
from mammogaze.core.seeds import stream

done = []


def draw(number):
    done.append(number)
    return {"values": stream(1, "task", number).normal(size=3)}


def stacked(runner):
    return np.array([each["values"] for each in runner.replicates(draw, range(8), "Drawing")])


def stop_at_five(label, finished, total):
    if finished == 5:
        raise KeyboardInterrupt


def test_named_streams_differ_and_repeat():
    assert stream(1, "a", 2).random() == stream(1, "a", 2).random() != stream(1, "a", 3).random()


def test_an_interrupted_job_resumes_and_redoes_only_what_is_unfinished_or_damaged(tmp_path):
    whole = stacked(Runner())
    with pytest.raises(KeyboardInterrupt):
        stacked(Runner(checkpoints=tmp_path, progress=stop_at_five))
    damaged = next(tmp_path.iterdir())
    damaged.write_bytes(damaged.read_bytes()[:50])
    done.clear()
    assert np.array_equal(stacked(Runner(checkpoints=tmp_path)), whole)
    assert len(done) == 8 - 4 + 1
