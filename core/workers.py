"""This machine's worker processes. The main process is one of them, so two cores need one other."""

import gc
import importlib
import multiprocessing
import os
import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager, suppress
from functools import lru_cache, partial
from pathlib import Path
from typing import Any, TypeVar

from joblib.externals.loky import ProcessPoolExecutor
from threadpoolctl import ThreadpoolController

from mammogaze.core.memory import spare_memory_work

Task = TypeVar("Task")
Result = TypeVar("Result")
PARENT_POLL_S = 0.5
IDLE_S = 300  # after which a worker ends
# With more tasks a core, each worker has its next one at hand. With fewer, the last would wait.
FEW_TASKS = 6
# Threads hand out the tasks, and Python's usual 5 ms before their turn would starve the workers.
THREAD_TURN_S = 0.0005


class Workers:
    """`count` processes, which start with their first task and serve until they are stopped."""

    def __init__(self, count: int) -> None:
        self.count = count
        self._lock, self._sent = threading.Lock(), set[Future[Any]]()
        self._pool = ProcessPoolExecutor(
            count,
            timeout=IDLE_S,
            initializer=_start_worker,
            initargs=(os.getpid(),),
            env={"OPENBLAS_NUM_THREADS": "1"},
        )

    def submit(self, work: Callable[[], Result]) -> Future[Result]:
        with self._lock:
            future: Future[Result] = self._pool.submit(_in_worker, Path.cwd(), work)
            self._sent.add(future)
        future.add_done_callback(self._sent.discard)
        return future

    def load(self, *modules: str) -> None:
        """Have them start and import these, without waiting for that."""
        for _ in range(self.count):
            self.submit(partial(_import, modules))

    @contextmanager
    def beside(self, work: Callable[[], object]) -> Iterator[None]:
        """One of them does `work` during the block."""
        future = self.submit(work)
        try:
            yield
            future.result()
        finally:
            if not future.done():
                self.stop()

    def map(
        self,
        function: Callable[[Task], Result],
        tasks: Sequence[Task],
        side_work: Callable[[], object] | None = None,
    ) -> Iterator[Result]:
        """Results in order. This process does its `side_work`, then any task that is free."""

        def send(task: Task) -> Result:
            return self.submit(partial(function, task)).result()

        at_once = self.count * (2 if len(tasks) > FEW_TASKS * (self.count + 1) else 1)
        senders, usual_turn_s = ThreadPoolExecutor(at_once), sys.getswitchinterval()
        futures = {at: senders.submit(send, task) for at, task in enumerate(tasks)}
        free = deque(futures)
        sys.setswitchinterval(THREAD_TURN_S)
        try:
            if side_work:
                side_work()
            for at in range(len(tasks)):
                while free and not futures[at].done():
                    if (mine := free.popleft()) >= at and futures[mine].cancel():
                        futures[mine] = _done_here(partial(function, tasks[mine]))
                yield futures[at].result()
                del futures[at]
        finally:
            sys.setswitchinterval(usual_turn_s)
            senders.shutdown(wait=False, cancel_futures=True)
            if not all(future.done() for future in futures.values()):
                self.stop()

    def stop(self) -> None:
        """At once, whatever they are doing, so that none writes to a folder that is given up."""
        with self._lock:
            latest = time.monotonic() + 1
            # loky's own thread fails on a task that it has not yet queued.
            while time.monotonic() < latest and not all(map(_is_queued, self._sent.copy())):
                time.sleep(0.001)
            self._pool.shutdown(kill_workers=True)


_kept: dict[int, Workers] = {}


def workers(count: int) -> Workers:
    """Those of the last call, if they can still serve: starting them takes seconds."""
    with suppress(KeyError, RuntimeError):  # stopped by us, or one of them has died
        _kept[count].submit(int)
        return _kept[count]
    _kept.clear()  # a pool that nobody holds ends when its tasks are done
    return _kept.setdefault(count, Workers(count))


def single_threaded(work: Callable[[], Result]) -> Result:
    with one_thread():
        return work()


def one_thread() -> AbstractContextManager[object]:
    """A threaded BLAS sums in an order that depends on the number of cores, and spins when idle."""
    limit: AbstractContextManager[object] = _thread_pools(len(sys.modules)).limit(limits=1)
    return limit


@lru_cache(maxsize=1)
def _thread_pools(modules_loaded: int) -> Any:
    """Finding them takes longer than a small task, and only an import can add one."""
    return ThreadpoolController()


def _done_here(work: Callable[[], Result]) -> Future[Result]:
    """An error waits for its turn, so that the same one is told on any number of cores."""
    future = Future[Result]()
    try:
        future.set_result(single_threaded(work))
    except Exception as error:
        future.set_exception(error)
    return future


def _is_queued(future: Future[Any]) -> bool:
    return future.running() or future.done()


def _import(modules: Sequence[str]) -> None:
    for module in modules:
        importlib.import_module(module)
    _freeze_imports(len(sys.modules))


def _start_worker(parent_id: int) -> None:
    spare_memory_work()
    _end_with_parent(parent_id)


def _end_with_parent(parent_id: int) -> None:
    """A parent that is killed cannot stop its workers, so each of them watches it."""

    def watch() -> None:
        if sys.platform == "win32" and (parent := multiprocessing.parent_process()):
            parent.join()  # loky gives a worker its parent's handle on Windows only
        else:
            while os.getppid() == parent_id:  # an orphan gets another parent
                time.sleep(PARENT_POLL_S)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


def _in_worker(folder: Path, work: Callable[[], Result]) -> Result:
    os.chdir(folder)  # workers outlive a call, and the caller may have moved since
    _freeze_imports(len(sys.modules))
    return single_threaded(work)


@lru_cache(maxsize=1)
def _freeze_imports(modules_loaded: int) -> None:
    """Spare the collector the libraries' million objects, which it would walk every second."""
    gc.freeze()
