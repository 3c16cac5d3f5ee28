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
from concurrent.futures import Future
from contextlib import AbstractContextManager, contextmanager, suppress
from functools import lru_cache, partial
from pathlib import Path
from typing import Any, TypeVar

from joblib.externals.loky import ProcessPoolExecutor
from threadpoolctl import ThreadpoolController

from mammogaze.core.process import spare_needless_work

Task = TypeVar("Task")
Result = TypeVar("Result")
Waiting = tuple[Callable[[], Any], Future[Any]]  # a task, and where its result goes
PARENT_POLL_S = 0.5
IDLE_S = 300  # after which a worker ends
# Threads hand out the tasks, and Python's usual 5 ms before their turn would starve the workers.
THREAD_TURN_S = 0.0005


class Workers:
    """`count` processes, which start with their first task and serve until they are stopped."""

    def __init__(self, count: int) -> None:
        self.count = count
        self._changed, self._sent = threading.Condition(), set[Future[Any]]()
        self._pool = ProcessPoolExecutor(
            count,
            timeout=IDLE_S,
            initializer=_start_worker,
            initargs=(os.getpid(),),
            env={"OPENBLAS_NUM_THREADS": "1"},
        )

    def submit(self, work: Callable[[], Result]) -> Future[Result]:
        with self._changed:
            future: Future[Result] = self._pool.submit(_in_worker, Path.cwd(), work)
            self._sent.add(future)
        future.add_done_callback(self._note_done)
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
        side_work: Sequence[Callable[[], object]] = (),
    ) -> Iterator[Result]:
        """Results in order. This process does its `side_work`, then any task that is free."""
        futures = {at: Future[Result]() for at in range(len(tasks))}
        free = deque[Waiting]((partial(function, tasks[at]), futures[at]) for at in futures)
        threading.Thread(target=self._hand_out, args=[free], daemon=True).start()
        usual_turn_s = sys.getswitchinterval()
        sys.setswitchinterval(THREAD_TURN_S)
        try:
            for work in side_work:
                work()
            for at in range(len(tasks)):
                while not futures[at].done() and (taken := self._take(free)):
                    work, future = taken
                    _settle(future, partial(single_threaded, work), Exception)
                yield futures[at].result()
                del futures[at]
        finally:
            sys.setswitchinterval(usual_turn_s)
            with self._changed:
                free.clear()
            if not all(future.done() for future in futures.values()):
                self.stop()

    def stop(self) -> None:
        """At once, whatever they are doing, so that none writes to a folder that is given up."""
        latest = time.monotonic() + 1
        # loky's own thread fails on a task that it has not yet queued.
        while time.monotonic() < latest and not all(map(_is_queued, self._sent.copy())):
            time.sleep(0.001)
        self._pool.shutdown(kill_workers=True)

    def _take(self, free: deque[Waiting]) -> Waiting | None:
        with self._changed:
            return free.popleft() if free else None

    def _hand_out(self, free: deque[Waiting]) -> None:
        """A worker has its next task at hand, but for the last few, which would only wait there."""
        with self._changed:
            while free:
                depth = 2 if len(free) > 2 * (self.count + 1) else 1
                if len(self._sent) >= depth * self.count:
                    self._changed.wait()
                    continue
                work, future = free.popleft()
                try:
                    self.submit(work).add_done_callback(partial(_pass_on, future))
                except Exception as error:  # a worker has died, or none can start
                    future.set_exception(error)

    def _note_done(self, future: Future[Any]) -> None:
        with self._changed:
            self._sent.discard(future)
            self._changed.notify_all()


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


def _settle(future: Future[Result], work: Callable[[], Result], kept: type[BaseException]) -> None:
    """An error waits for its turn, so that the same one is told on any number of cores."""
    try:
        future.set_result(work())
    except kept as error:
        future.set_exception(error)


def _pass_on(future: Future[Result], done: Future[Result]) -> None:
    _settle(future, done.result, BaseException)


def _is_queued(future: Future[Any]) -> bool:
    return future.running() or future.done()


def _import(modules: Sequence[str]) -> None:
    for module in modules:
        importlib.import_module(module)
    _freeze_imports(len(sys.modules))


def _start_worker(parent_id: int) -> None:
    spare_needless_work()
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
