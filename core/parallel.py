"""One flat list of tasks, run on one core, on many or on a cluster, with the same results."""

import gc
import importlib
import multiprocessing
import os
import pkgutil
import sys
import threading
import time
import warnings
import zipfile
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from functools import cache, lru_cache, partial
from itertools import chain
from pathlib import Path
from typing import Any, TypeVar

import joblib
import numpy as np
from threadpoolctl import ThreadpoolController

from mammogaze.core.arrays import Array
from mammogaze.core.errors import InputError
from mammogaze.core.files import code_checksum
from mammogaze.core.memory import spare_memory_work

Task = TypeVar("Task")
Result = TypeVar("Result")
Progress = Callable[[str, int, int], None]
CONNECT_TIMEOUT_S = 10
PARENT_POLL_S = 0.5
INSTALL = "Install the same mammogaze on every machine, and start the workers again."


@dataclass(frozen=True)
class Runner:
    """Where tasks run. Functions must be picklable, and each task must have its own seed.

    jobs: worker processes, or None for every core.
    scheduler: the address of a Dask scheduler, which then runs the `replicates`.
    checkpoints: a folder that keeps finished `replicates`, so that a killed run resumes.
    progress: called with a label, the tasks done and the tasks in all, which are 0 for a wait.
    side_work: see `meanwhile`.
    """

    jobs: int | None = 1
    scheduler: str | None = None
    checkpoints: Path | None = None
    progress: Progress | None = None
    side_work: Callable[[], object] | None = None

    @property
    def cores(self) -> int:
        return self.jobs or int(joblib.cpu_count())

    def meanwhile(self, work: Callable[[], object]) -> "Runner":
        """A runner that calls `work` here while its workers are busy: never, once or many times.

        So give it a cached function, and call that when its result is needed.
        """
        return replace(self, side_work=work)

    def preparing(self, module: str, work: Callable[[], Result]) -> Result:
        """The result of `work`, during which the workers start and import a module."""
        once = cache(work)
        list(self.meanwhile(once)._local(_import, [module] * self.cores))
        return once()

    def map(
        self, function: Callable[[Task], Result], tasks: Sequence[Task], label: str
    ) -> Iterator[Result]:
        """Results in order, as they come. Always on this machine, so tasks may read files."""
        return self._counted(self._local(function, tasks), label, 0, len(tasks))

    def replicates(
        self, function: Callable[[Task], dict[str, Array]], tasks: Sequence[Task], label: str
    ) -> list[dict[str, Array]]:
        """Like `map`, for pure tasks that give plain arrays: they can resume, and run elsewhere."""
        files = self._checkpoint_files(function, tasks)
        finished = {at: saved for at, file in enumerate(files) if (saved := _restore(file))}
        waiting = [at for at in range(len(tasks)) if at not in finished]
        run = self._on_cluster if self.scheduler else self._local
        results = run(function, [tasks[at] for at in waiting])
        counted = self._counted(results, label, len(finished), len(tasks))
        for at, result in zip(waiting, counted, strict=True):
            finished[at] = result
            if files:
                _keep(files[at], result)
        return [finished[at] for at in range(len(tasks))]

    def _checkpoint_files(self, function: Callable[..., Any], tasks: Sequence[Any]) -> list[Path]:
        if self.checkpoints is None:
            return []
        self.checkpoints.mkdir(parents=True, exist_ok=True)
        job = joblib.hash((function, code_checksum()))
        return [self.checkpoints / f"{joblib.hash((job, task))}.npz" for task in tasks]

    def _counted(
        self, results: Iterator[Result], label: str, done: int, total: int
    ) -> Iterator[Result]:
        if total:
            self._report(label, done, total)
        for count, result in enumerate(results, done + 1):
            self._report(label, count, total)
            yield result

    def _report(self, label: str, done: int, total: int) -> None:
        if self.progress:
            self.progress(label, done, total)

    def _local(self, function: Callable[[Task], Result], tasks: Sequence[Task]) -> Iterator[Result]:
        if self.cores == 1 or len(tasks) < 2:
            yield from (_single_threaded(function, task) for task in tasks)
            return
        pool = joblib.Parallel(
            n_jobs=self.cores,
            return_as="generator",
            max_nbytes=None,
            initializer=_start_worker,
            initargs=(os.getpid(),),
        )
        results: Generator[Result, None, None] = pool(
            joblib.delayed(_in_worker)(Path.cwd(), function, task) for task in tasks
        )
        try:
            if self.side_work:
                self.side_work()
            yield from chain(results)  # which leaves the closing to us
        finally:
            # After an error, joblib would add advice about the tasks that were left undone.
            with warnings.catch_warnings(action="ignore"):
                results.close()

    def _on_cluster(
        self, function: Callable[[Task], Result], tasks: Sequence[Task]
    ) -> Iterator[Result]:
        with _connect(str(self.scheduler)) as client:
            from distributed import KilledWorker

            try:
                if not client.nthreads():
                    self._report("Waiting for the cluster's first worker", 0, 0)
                    client.wait_for_workers(1)
                # A worker that cannot unpack a task dies without a word to us, so ask first.
                client.submit(pkgutil.resolve_name, "mammogaze:__name__", pure=False).result()
                work = partial(_on_same_code, code_checksum(), function)
                for future in [client.submit(work, task, pure=False) for task in tasks]:
                    yield future.result()
            except ModuleNotFoundError as error:
                fault = f"a worker lacks {error.name}"
                raise InputError(fault, INSTALL, file=self.scheduler) from None
            except (CancelledError, KilledWorker, OSError):
                raise InputError(
                    "the scheduler has stopped, or its workers keep dying",
                    "Start them, and run the same command again. With an output folder it resumes.",
                    file=self.scheduler,
                ) from None


SERIAL = Runner()


def _import(module: str) -> None:
    importlib.import_module(module)


def _start_worker(parent_id: int) -> None:
    spare_memory_work()
    _end_with_parent(parent_id)


def _end_with_parent(parent_id: int) -> None:
    """A parent that is killed cannot stop its workers, so each of them watches it."""

    def watch() -> None:
        if sys.platform == "win32" and (parent := multiprocessing.parent_process()):
            parent.join()  # joblib gives a worker its parent's handle on Windows only
        else:
            while os.getppid() == parent_id:  # an orphan gets another parent
                time.sleep(PARENT_POLL_S)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


def _in_worker(folder: Path, function: Callable[[Task], Result], task: Task) -> Result:
    os.chdir(folder)  # workers outlive a call, and the caller may have moved since
    _freeze_imports(len(sys.modules))
    return _single_threaded(function, task)


@lru_cache(maxsize=1)
def _freeze_imports(modules_loaded: int) -> None:
    """Spare the collector the libraries' million objects, which it would walk every second."""
    gc.freeze()


def _single_threaded(function: Callable[[Task], Result], task: Task) -> Result:
    with one_thread():
        return function(task)


def one_thread() -> AbstractContextManager[object]:
    """A threaded BLAS sums in an order that depends on the number of cores, and spins when idle."""
    limit: AbstractContextManager[object] = _thread_pools(len(sys.modules)).limit(limits=1)
    return limit


@lru_cache(maxsize=1)
def _thread_pools(modules_loaded: int) -> Any:
    """Finding them takes longer than a small task, and only an import can add one."""
    return ThreadpoolController()


def _restore(file: Path) -> dict[str, Array] | None:
    try:
        with file.open("rb") as handle, np.load(handle, allow_pickle=False) as saved:
            return dict(saved)
    except (OSError, ValueError, EOFError, zipfile.BadZipFile):
        return None  # not finished, or damaged: do it again


def _keep(file: Path, result: dict[str, Array]) -> None:
    draft = file.with_suffix(".partial")
    with draft.open("wb") as handle:
        np.savez(handle, allow_pickle=False, **result)
    draft.replace(file)


def _on_same_code(code: str, function: Callable[[Task], Result], task: Task) -> Result:
    if code != code_checksum():
        fault = "a worker has another mammogaze, and could give other numbers"
        raise InputError(fault, INSTALL, file="`scheduler=`")
    return _single_threaded(function, task)


def _connect(address: str) -> Any:
    try:
        from distributed import Client
    except ImportError:
        remedy = 'Install it with: pip install ".[cluster]"'
        raise InputError("it needs Dask", remedy, file="`scheduler=`") from None
    try:
        return Client(address, timeout=CONNECT_TIMEOUT_S, set_as_default=False)
    except (OSError, ValueError):
        remedy = "Start it, or correct the address."
        raise InputError("no Dask scheduler answers", remedy, file=address) from None
