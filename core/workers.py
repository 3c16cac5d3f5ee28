"""This machine's worker processes. The main process takes tasks too, so two cores need one."""

import gc
import importlib
import multiprocessing
import os
import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import BrokenExecutor, Future
from contextlib import AbstractContextManager, contextmanager, suppress
from functools import lru_cache, partial
from pathlib import Path
from typing import Any, TypeVar

from joblib.externals.loky import ProcessPoolExecutor
from threadpoolctl import ThreadpoolController

from mammogaze.core.errors import InputError
from mammogaze.core.process import spare_needless_work

Result = TypeVar("Result")
Work = Callable[[], Any]
POLL_S = 0.5
IDLE_S = 300  # after which a worker ends
LEAD_TASKS = 6  # for each core, beyond the oldest unfinished one: their results wait in memory
# A thread hands out the tasks, and Python's usual 5 ms between threads would starve the workers.
SWITCH_INTERVAL_S = 0.0005


class _Queue:
    """The tasks of one map, which begin in their order. `futures` get their results."""

    def __init__(self, works: Sequence[Work], cores: int) -> None:
        self.futures = {at: Future[Any]() for at in range(len(works))}
        self.waiting = deque(zip(works, self.futures.values(), strict=True))
        self._begun, self._most_begun = deque[Future[Any]](), LEAD_TASKS * cores

    def take(self) -> tuple[Work, Future[Any]] | None:
        while self._begun and self._begun[0].done():
            self._begun.popleft()
        if not self.waiting or len(self._begun) >= self._most_begun:
            return None
        self._begun.append(self.waiting[0][1])
        return self.waiting.popleft()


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

    def submit(self, work: Work, future: Future[Any] | None = None) -> None:
        """The `future` gets its result."""
        with self._changed:
            sent = self._pool.submit(_in_worker, Path.cwd(), work)
            self._sent.add(sent)
        sent.add_done_callback(partial(self._receive, future or Future()))

    def load(self, *modules: str) -> None:
        """Have them start and import these, without waiting for that."""
        for _ in range(self.count):
            self.submit(partial(_import, modules))

    @contextmanager
    def beside(self, work: Work) -> Iterator[None]:
        """One of them does `work` during the block."""
        self.submit(work, future := Future[Any]())
        try:
            yield
            self._result(work, future, _Queue([], 0))
        finally:
            if not future.done():
                self.stop()

    def map(self, works: Sequence[Work], side_work: Sequence[Work]) -> Generator[Any]:
        """Results in order. This process does its `side_work`, and then takes tasks too."""
        queue, usual_interval_s = _Queue(works, self.count + 1), sys.getswitchinterval()
        threading.Thread(target=self._hand_out, args=[queue], daemon=True).start()
        sys.setswitchinterval(SWITCH_INTERVAL_S)
        try:
            for work in side_work:
                work()
            for at, work in enumerate(works):
                yield self._result(work, queue.futures[at], queue)
                del queue.futures[at]
        finally:
            sys.setswitchinterval(usual_interval_s)
            with self._changed:
                queue.waiting.clear()
            if not all(future.done() for future in queue.futures.values()):
                self.stop()

    def stop(self) -> None:
        """At once, whatever they are doing, so that none writes to a folder that is given up."""
        latest = time.monotonic() + 1
        # loky's own thread fails on a task that it has not yet queued.
        while time.monotonic() < latest and not all(map(_is_queued, self._sent.copy())):
            time.sleep(0.001)
        self._pool.shutdown(kill_workers=True)

    def _result(self, work: Work, future: Future[Any], queue: _Queue) -> Any:
        """Until it has come, this process does the queue's next tasks."""
        while True:
            with self._changed:
                self._changed.notify_all()  # a task that ended here may have made room
                if future.done():
                    break
                if not (taken := queue.take()):
                    self._changed.wait(POLL_S)  # Windows lets no Ctrl+C into an endless wait
                    continue
            # An error is kept for its turn, so that the same one is told on any number of cores.
            _settle(taken[1], partial(single_threaded, taken[0]), Exception)
        try:
            return future.result()
        except BrokenExecutor as error:
            fault = "a worker process has died, which is most often for lack of memory"
            remedy = "Run it again with fewer `jobs=`. Earlier results are unchanged."
            raise InputError(fault, remedy) from error
        except (InputError, OSError):
            raise
        except Exception:
            # Packing a task fails if this process fills one of its cached properties just then.
            # A fault of the task's own comes again.
            return single_threaded(work)

    def _hand_out(self, queue: _Queue) -> None:
        with self._changed:
            while queue.waiting:
                # A second task spares a worker the wait for it. Near the end it would delay all.
                per_worker = 2 if len(queue.waiting) > 2 * (self.count + 1) else 1
                if len(self._sent) >= per_worker * self.count or not (taken := queue.take()):
                    self._changed.wait(POLL_S)
                    continue
                try:
                    self.submit(*taken)
                except Exception as error:  # a worker has died, or none can start
                    taken[1].set_exception(error)

    def _receive(self, future: Future[Any], sent: Future[Any]) -> None:
        with self._changed:
            _settle(future, sent.result, BaseException)
            self._sent.discard(sent)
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


def _settle(future: Future[Any], work: Work, caught: type[BaseException]) -> None:
    try:
        future.set_result(work())
    except caught as error:
        future.set_exception(error)


def _is_queued(future: Future[Any]) -> bool:
    return future.running() or future.done()


def _import(modules: Sequence[str]) -> None:
    for module in modules:
        importlib.import_module(module)
    _freeze_imports(len(sys.modules))


def _start_worker(parent_id: int) -> None:
    spare_needless_work()
    _end_with_parent(parent_id)
    if sys.platform != "win32":
        # It starts no process. Blosc's lock then has no name, which a stop would report as leaked.
        multiprocessing.set_start_method("fork", force=True)


def _end_with_parent(parent_id: int) -> None:
    """A parent that is killed cannot stop its workers, so each of them watches it."""

    def watch() -> None:
        if sys.platform == "win32" and (parent := multiprocessing.parent_process()):
            parent.join()  # loky gives a worker its parent's handle on Windows only
        else:
            while os.getppid() == parent_id:  # an orphan gets another parent
                time.sleep(POLL_S)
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
