"""Progress bars on standard error."""

from types import TracebackType
from typing import Self

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn

LINES_PER_JOB = 4


class ProgressBars:
    """One bar for each job on a terminal, and a few plain lines for each in a log."""

    def __init__(self) -> None:
        self._console = Console(stderr=True)
        self._bar: Progress | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self, kind: type[BaseException] | None, _: BaseException | None, __: TracebackType | None
    ) -> None:
        self._close()

    def __call__(self, label: str, done: int, total: int) -> None:
        if not total:
            self._console.out(label, highlight=False)
            return
        if not self._console.is_terminal:
            step = -(-total // LINES_PER_JOB) if total > 20 else total
            if done and (done % step == 0 or done == total):
                self._console.out(f"{label}: {done}/{total}", highlight=False)
            return
        if self._bar is None:
            columns = TextColumn("{task.description:<28}", markup=False), BarColumn()
            self._bar = Progress(
                *columns, MofNCompleteColumn(), TimeElapsedColumn(), console=self._console
            )
            self._bar.add_task(label)
            self._bar.start()
        self._bar.update(self._bar.task_ids[0], description=label, completed=done, total=total)
        if done == total:
            self._close()

    def _close(self) -> None:
        if self._bar:
            self._bar.stop()
        self._bar = None
