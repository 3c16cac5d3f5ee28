"""How long a user waits for --help and for the demo, each in a new process."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path


def seconds(*words: str, **environment: str) -> float:
    start = time.perf_counter()
    command = [sys.executable, "-P", *words]
    subprocess.run(command, check=True, capture_output=True, env=os.environ | environment)
    return time.perf_counter() - start


def main() -> None:
    help_s = min(seconds("-m", "mammogaze", "--help") for _ in range(5))
    typer_s = min(seconds("-c", "import typer") for _ in range(5))
    print(f"--help: {help_s:.2f} s, {help_s / typer_s:.1f} times a bare import of typer")
    with tempfile.TemporaryDirectory() as scratch:
        for run in ("first, with numba compiling", "later"):
            words = "-m", "mammogaze", "demo", str(Path(scratch, run))
            print(f"demo, {run}: {seconds(*words, NUMBA_CACHE_DIR=scratch):.0f} s")


if __name__ == "__main__":
    main()
