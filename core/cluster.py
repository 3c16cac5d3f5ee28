"""Tasks on a Dask cluster, whose workers must have the very same code."""

import pkgutil
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from typing import Any, TypeVar

from mammogaze.core.checksums import code_checksum
from mammogaze.core.errors import InputError

Task = TypeVar("Task")
Result = TypeVar("Result")
CONNECT_TIMEOUT_S = 10
INSTALL = "Install the same mammogaze on every machine, and start the workers again."


def cluster_map(
    address: str,
    function: Callable[[Task], Result],
    tasks: Sequence[Task],
    *,
    on_wait: Callable[[], None],
) -> Iterator[Result]:
    """Results in order, as they come. `on_wait` is called if there is no worker yet."""
    with _connect(address) as client:
        from distributed import KilledWorker

        try:
            if not client.nthreads():
                on_wait()
                client.wait_for_workers(1)
            # A worker that cannot unpack a task dies without a word to us, so ask first.
            client.submit(pkgutil.resolve_name, "mammogaze:__name__", pure=False).result()
            code = code_checksum()
            futures = [client.submit(_checked, code, function, it, pure=False) for it in tasks]
            for future in futures:
                yield future.result()
        except ModuleNotFoundError as error:
            raise InputError(f"a worker lacks {error.name}", INSTALL, file=address) from None
        except (CancelledError, KilledWorker, OSError):
            raise InputError(
                "the scheduler has stopped, or its workers keep dying",
                "Start them, and give the same command again. With an output folder it resumes.",
                file=address,
            ) from None


def _checked(code: str, function: Callable[[Task], Result], task: Task) -> Result:
    if code != code_checksum():
        fault = "a worker has another mammogaze, and could give other numbers"
        raise InputError(fault, INSTALL, file="--scheduler")
    return function(task)


def _connect(address: str) -> Any:
    try:
        from distributed import Client
    except ImportError:
        remedy = 'Install it with: pip install ".[cluster]"'
        raise InputError("it needs Dask", remedy, file="--scheduler") from None
    try:
        return Client(address, timeout=CONNECT_TIMEOUT_S, set_as_default=False)
    except (OSError, ValueError):
        remedy = "Start it, or correct the address."
        raise InputError("no Dask scheduler answers", remedy, file=address) from None
