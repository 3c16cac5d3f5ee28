"""How numba kernels are compiled, and where they are kept."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

from numba import njit

Function = TypeVar("Function", bound=Callable[..., Any])

# Division by zero gives inf or NaN, as in NumPy. Without the GIL, tasks are handed out meanwhile.
_OPTIONS: dict[str, Any] = {"error_model": "numpy", "no_cfunc_wrapper": True, "nogil": True}


def kernel(**options: Any) -> Callable[[Function], Function]:
    """Compile on first use, and keep the result beside the source or else in the user's cache."""

    def compiled(function: Function) -> Function:
        try:
            return cast(Function, njit(cache=True, **_OPTIONS, **options)(function))
        except RuntimeError:  # no folder can be written, so each process compiles for itself
            return cast(Function, njit(**_OPTIONS, **options)(function))

    return compiled


def inlined(function: Function) -> Function:
    """A part of a kernel in the same file. Python cannot call it, which shortens compilation."""
    options: dict[str, Any] = _OPTIONS | {"forceinline": True, "no_cpython_wrapper": True}
    return cast(Function, njit(**options)(function))
