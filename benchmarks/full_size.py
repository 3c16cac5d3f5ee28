"""Time and memory of `run` at full size and at a tenth of it.

    python benchmarks/full_size.py [FOLDER] [--tenth]

Full size is 20 readers × 120 cases × 4 views of 3328 × 2560 pixels, with gaze at 1000 Hz. It needs
about 10 GB of disk. Studies that are already in FOLDER are not simulated again.
"""

import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psutil

DESIGN = ["--readers=20", "--views=4", "--image-px=3328x2560", "--rate-hz=1000", "--log-format=asc"]
MAMMOGAZE = [sys.executable, "-P", "-m", "mammogaze"]


def watched(*words: object) -> tuple[float, float]:
    """Seconds, and the most GB that a command and its workers held together."""
    start, most_bytes = time.perf_counter(), 0
    process = psutil.Popen([*MAMMOGAZE, *map(str, words)], stdout=subprocess.DEVNULL)
    while process.poll() is None:
        with suppress(psutil.NoSuchProcess):
            family = [process, *process.children(recursive=True)]
            most_bytes = max(most_bytes, sum(each.memory_info().rss for each in family))
        time.sleep(0.2)
    if process.returncode:
        sys.exit(f"{words[0]} failed")
    return time.perf_counter() - start, most_bytes / 1e9


def measure(folder: Path, cases: int) -> float:
    study = folder / f"{cases}-cases"
    if not (study / "study.toml").exists():
        took_s, held_gb = watched("simulate", "reading", study, "--cases", cases, *DESIGN)
        print(f"{cases} cases: simulated in {took_s:.0f} s and {held_gb:.2f} GB", flush=True)
    shutil.rmtree(study / "results", ignore_errors=True)
    took_s, held_gb = watched("run", study)
    report_mb = (study / "results/report.html").stat().st_size / 1e6
    print(
        f"{cases} cases: run in {took_s:.0f} s and {held_gb:.2f} GB; report of {report_mb:.1f} MB"
    )
    return took_s


def main() -> None:
    named = [word for word in sys.argv[1:] if word != "--tenth"]
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(named[0] if named else scratch)
        tenth_s = measure(folder, 12)
        if "--tenth" not in sys.argv:
            print(f"ten times the work takes {measure(folder, 120) / tenth_s:.1f} times as long")


if __name__ == "__main__":
    main()
