import multiprocessing
import os
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import pytest

from mammogaze.core.errors import InputError
from mammogaze.core.parallel import Runner
from mammogaze.core.workers import LEAD_TASKS

pytestmark = pytest.mark.slow


def by_workers(runner, function, tasks):
    """The main process is kept busy until a worker has surely taken the first task."""
    return list(runner.meanwhile(partial(time.sleep, 0.2)).map(function, tasks, ""))


def started(jobs):
    runner = Runner(jobs)
    with runner.beside(int):
        return runner


@pytest.mark.parametrize("jobs", [2, 4])
def test_results_keep_their_order_and_every_core_takes_part(jobs):
    def square(number):
        time.sleep(0.05 * (number % 3))
        return number**2, os.getpid()

    squares, ids = zip(*started(jobs).map(square, range(20 * jobs), ""), strict=True)
    assert squares == tuple(number**2 for number in range(20 * jobs))
    assert (len(set(ids)), os.getpid() in ids) == (jobs, True)


@pytest.mark.parametrize("jobs", [1, 2, 3])
def test_the_first_task_to_fail_is_told_though_a_later_one_fails_sooner(jobs):
    def failing(number):
        time.sleep(0.3 if number == 1 else 0)
        if number:
            raise ValueError(f"task {number}")

    with pytest.raises(ValueError, match="task 1"):
        list(started(jobs).map(failing, range(6), ""))


def test_workers_read_relative_paths_from_where_the_caller_now_is(tmp_path, monkeypatch):
    for name in ("first", "second"):
        (tmp_path / name).mkdir()
        monkeypatch.chdir(tmp_path / name)
        Path("log").write_text(name)
        assert set(by_workers(started(2), Path.read_text, [Path("log")] * 4)) == {name}


def test_busy_and_idle_workers_end_when_their_parent_is_killed():
    code = (
        "import time; from mammogaze.core.parallel import Runner\n"
        "with Runner(3).beside(lambda: (print('working', flush=True), time.sleep(60))):\n"
        "    time.sleep(60)"
    )
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen([sys.executable, "-P", "-c", code], **pipes) as parent:
        assert parent.stdout.readline().strip() == b"working"
        parent.kill()
        parent.communicate(timeout=30)  # the pipe stays open while any worker lives


def test_a_worker_that_died_between_calls_is_replaced():
    [first] = by_workers(started(2), lambda _: os.getpid(), [0])
    assert first != os.getpid()
    os.kill(first, signal.SIGTERM)
    time.sleep(0.5)
    assert by_workers(started(2), lambda _: os.getpid(), [0]) not in ([first], [os.getpid()])


def test_side_work_may_use_the_same_workers():
    runner, inner = Runner(2), []
    busy = runner.meanwhile(lambda: inner.extend(runner.map(abs, [-4, -5], "Inner")))
    assert (list(busy.map(abs, [-1, -2, -3], "Outer")), inner) == ([1, 2, 3], [4, 5])


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("after_s", [0, 0.001, 0.003, 0.2])
def test_an_error_in_side_work_stops_the_tasks_quietly(tmp_path, after_s):
    def write_late(name):
        time.sleep(0.6)
        (tmp_path / name).touch()

    with pytest.raises(ZeroDivisionError):
        list(started(2).meanwhile(lambda: time.sleep(after_s) or 1 / 0).map(write_late, "abcd", ""))
    time.sleep(0.7)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("jobs", [1, 2])
def test_work_beside_a_block_is_done_at_its_end_and_its_error_is_told(tmp_path, jobs):
    with Runner(jobs).beside((tmp_path / "done").touch):
        pass
    assert (tmp_path / "done").exists()
    with pytest.raises(FileNotFoundError), Runner(jobs).beside((tmp_path / "no/folder").touch):
        pass


def test_few_tasks_begin_while_an_early_one_is_slow(tmp_path):
    """Their results would wait in memory."""

    def work(number):
        (tmp_path / str(number)).touch()
        time.sleep(0 if number else 1)
        return len(list(tmp_path.iterdir()))

    begun, *_ = by_workers(started(2), work, range(100))
    assert 2 < begun <= 2 * LEAD_TASKS


def test_a_task_that_cannot_be_packed_is_done_by_the_main_process():
    assert by_workers(started(2), lambda lock: lock.locked(), [threading.Lock()] * 3) == [False] * 3


def test_an_interrupt_whose_traceback_is_kept_leaves_python_as_it_was():
    def interrupt(label, done, total):
        if done:
            raise KeyboardInterrupt

    usual_s = sys.getswitchinterval()
    with pytest.raises(KeyboardInterrupt) as kept:
        list(Runner(2, progress=interrupt).map(time.sleep, [0.05] * 9, ""))
    assert kept.traceback and sys.getswitchinterval() == usual_s


def test_a_worker_that_dies_in_its_task_gives_a_remedy():
    with pytest.raises(InputError, match=r"a worker process has died.*fewer `jobs=`"):
        by_workers(started(2), os._exit, [1])


def test_a_process_in_a_pool_of_the_users_does_its_tasks_itself():
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        assert pool.submit(getattr, Runner(2), "cores").result() == 1


def test_an_interrupt_that_lands_in_a_finaliser_still_ends_the_command():
    code = (
        "import time; from mammogaze.cli import main\n"
        "class Freed:\n"
        "    def __del__(self): raise KeyboardInterrupt\n"
        "def command(): Freed(); [time.sleep(0.1) for _ in range(50)]; print('went on')\n"
        "main.app = command; main.main()"
    )
    ended = subprocess.run([sys.executable, "-P", "-c", code], capture_output=True, text=True)
    assert ended.returncode and not ended.stdout and "ignored" not in ended.stderr
