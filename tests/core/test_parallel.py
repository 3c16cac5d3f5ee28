import subprocess
import sys
import time
from pathlib import Path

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


@pytest.mark.slow
def test_workers_read_relative_paths_from_where_the_caller_now_is(tmp_path, monkeypatch):
    for name in ("first", "second"):
        (tmp_path / name).mkdir()
        monkeypatch.chdir(tmp_path / name)
        Path("log").write_text(name)
        assert set(Runner(jobs=2).map(Path.read_text, [Path("log")] * 4, "Reading")) == {name}


@pytest.mark.slow
def test_busy_and_idle_workers_end_when_their_parent_is_killed():
    code = (
        "import time; from mammogaze.core.parallel import Runner\n"
        "for _ in Runner(2).map(time.sleep, [0, 60], ''): print('working', flush=True)"
    )
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen([sys.executable, "-P", "-c", code], **pipes) as parent:
        assert parent.stdout.readline().strip() == b"working"
        parent.kill()
        parent.communicate(timeout=30)  # the pipe stays open while any worker lives


@pytest.mark.slow
def test_side_work_may_use_the_same_workers():
    runner, inner = Runner(2), []
    busy = runner.meanwhile(lambda: inner.extend(runner.map(abs, [-4, -5], "Inner")))
    assert (list(busy.map(abs, [-1, -2, -3], "Outer")), inner) == ([1, 2, 3], [4, 5])


@pytest.mark.slow
@pytest.mark.filterwarnings("error")
def test_an_error_in_side_work_stops_the_tasks_quietly():
    def failing():
        time.sleep(0.5)  # joblib's own thread fails if it is stopped while it hands out the tasks
        return 1 / 0

    with pytest.raises(ZeroDivisionError):
        list(Runner(2).meanwhile(failing).map(time.sleep, [60] * 4, "Sleeping"))
