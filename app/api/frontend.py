"""How a caller, such as the command line, wants to be told of progress and notes."""

from collections.abc import Callable
from contextvars import ContextVar
from dataclasses import dataclass

from mammogaze.core.parallel import Progress


@dataclass(frozen=True)
class Frontend:
    progress: Progress | None = None
    reword: Callable[[str], str] = str
    tell: Callable[[str], None] | None = None  # in place of warnings


frontend: ContextVar[Frontend] = ContextVar("frontend")
