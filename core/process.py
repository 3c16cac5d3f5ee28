"""What a process may spare itself if it is ours alone: a command, or a worker."""

import atexit
import gc
import sys

LARGEST_KEPT_BYTES = 2**25 - 2**16  # just under the limit of glibc


def spare_needless_work() -> None:
    """Sweep for garbage less often, keep freed memory for the next image, and leave Dask out."""
    gc.set_threshold(50_000, 50)
    atexit.register(gc.freeze)  # or Python ends with seconds of sweeping the libraries' objects
    # glibc keeps freed blocks up to the largest that it has seen. Fresh pages cost a fifth more.
    bytes(LARGEST_KEPT_BYTES)
    # xarray imports it wherever it is installed, to ask whether an array is Dask's.
    sys.modules.setdefault("dask", None)  # type: ignore[arg-type]


def allow_dask() -> None:
    if sys.modules.get("dask") is None:
        sys.modules.pop("dask", None)
