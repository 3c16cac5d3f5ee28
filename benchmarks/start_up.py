"""How long a user waits for --help, the demo and its reruns, each in a new process.

python benchmarks/start_up.py [EARLIER_PYTHON] also times the demo of that environment's release.
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

CHANGES = ('comparison_adjustment = "fdr_bh"', "decision_ms = 700", 'anova_scale = "raw"')


def seconds(*words: str, python: str = sys.executable, **environment: str) -> float:
    start = time.perf_counter()
    command = [python, "-P", *words]
    subprocess.run(command, check=True, capture_output=True, env=os.environ | environment)
    return time.perf_counter() - start


def main() -> None:
    help_s = min(seconds("-m", "mammogaze", "--help") for _ in range(5))
    typer_s = min(seconds("-c", "import typer") for _ in range(5))
    print(f"--help: {help_s:.2f} s, {help_s / typer_s:.1f} times a bare import of typer")
    with tempfile.TemporaryDirectory() as scratch:
        for run in ("first, with numba compiling", "later"):
            words = "-m", "mammogaze", "demo", str(Path(scratch, run))
            print(f"demo, {run}: {seconds(*words, NUMBA_CACHE_DIR=scratch):.1f} s")
        for python in sys.argv[1:]:
            demos = (("-m", "mammogaze", "demo", str(Path(scratch, run))) for run in "ab")
            earlier_s = min(seconds(*demo, python=python) for demo in demos)
            print(f"demo of the earlier release, later: {earlier_s:.1f} s")
        study = Path(scratch, "later/study.toml")
        for change in CHANGES:
            study.write_text(study.read_text().replace("[reading]", f"[reading]\n{change}"))
            rerun_s = seconds("-m", "mammogaze", "run", str(study), NUMBA_CACHE_DIR=scratch)
            print(f"rerun with {change}: {rerun_s:.1f} s")


if __name__ == "__main__":
    main()
