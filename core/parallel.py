"""One flat list of tasks, run on one core, on many or on a cluster, with the same results."""

import multiprocessing
import pkgutil
import zipfile
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import joblib
import numpy as np

from mammogaze.core.arrays import Array
from mammogaze.core.errors import InputError
from mammogaze.core.files import code_checksum
from mammogaze.core.process import allow_dask
from mammogaze.core.workers import Result, Workers, single_threaded, workers

Task = TypeVar("Task")
Progress = Callable[[str, int, int], None]
CONNECT_TIMEOUT_S = 10
INSTALL = "Install the same mammogaze on every machine, and start the workers again."


@dataclass(frozen=True)
class Runner:
    """Where tasks run. Functions must be picklable, and each task must have its own seed.

    jobs: processes, with this one, or None for every core.
    scheduler: the address of a Dask scheduler, which then runs the `replicates`.
    checkpoints: a folder that keeps finished `replicates`, so that a killed run resumes.
    progress: called with a label, the tasks done and the tasks in all, which are 0 for a wait.
    side_work: see `meanwhile`.
    """

    jobs: int | None = 1
    scheduler: str | None = None
    checkpoints: Path | None = None
    progress: Progress | None = None
    side_work: tuple[Callable[[], object], ...] = ()

    @property
    def cores(self) -> int:
        if multiprocessing.parent_process():  # in a user's own pool, which ours would hang
            return 1
        return int(joblib.effective_n_jobs(self.jobs or -1))

    def require_scheduler(self) -> None:
        """Refuse a wrong address before the work that precedes the replicates."""
        if self.scheduler:
            _connect(self.scheduler).close()

    def meanwhile(self, work: Callable[[], object]) -> "Runner":
        """A runner that also calls `work` here while its workers work: never, once or many times.

        So give it a cached function, and call that when its result is needed.
        """
        return replace(self, side_work=(*self.side_work, work))

    def prepare(self, *modules: str) -> None:
        """Let the workers start and import these modules, while this process goes on."""
        if others := self._workers():
            others.load(*modules)

    @contextmanager
    def beside(self, work: Callable[[], object]) -> Iterator[None]:
        """Have `work` done by the end of the block: during it, if there is a worker."""
        if others := self._workers():
            with others.beside(work):
                yield
        else:
            yield
            work()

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
        with closing(self._counted(results, label, len(finished), len(tasks))) as counted:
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
        self, results: Generator[Result], label: str, done: int, total: int
    ) -> Generator[Result]:
        if total:
            self._report(label, done, total)
        with closing(results):  # or a traceback that is kept would keep the tasks running
            for count, result in enumerate(results, done + 1):
                self._report(label, count, total)
                yield result

    def _report(self, label: str, done: int, total: int) -> None:
        if self.progress:
            self.progress(label, done, total)

    def _workers(self) -> Workers | None:
        return workers(cores - 1) if (cores := self.cores) > 1 else None

    def _local(
        self, function: Callable[[Task], Result], tasks: Sequence[Task]
    ) -> Generator[Result]:
        works = [partial(function, task) for task in tasks]
        is_shared = len(tasks) > 1 or (tasks and self.side_work)
        if is_shared and (others := self._workers()):
            return others.map(works, self.side_work)
        return (single_threaded(work) for work in works)

    def _on_cluster(
        self, function: Callable[[Task], Result], tasks: Sequence[Task]
    ) -> Generator[Result]:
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
    return single_threaded(partial(function, task))


def _connect(address: str) -> Any:
    allow_dask()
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
