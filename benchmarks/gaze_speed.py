"""Reading EyeLink ASC and finding fixations, against pymovements; and the memory of an hour.

Needs the `benchmarks` extra. Times are CPU seconds.
"""

import subprocess
import sys
import tempfile
import time
import warnings
from pathlib import Path

import numpy as np
import psutil
import pymovements

from mammogaze.perception.fixations import FixationSettings, detect_fixations
from mammogaze.perception.trackers import read_log

PX_PER_DEG = 36
SCREEN = ["--screen-px", "1920x1080", "--screen-mm", "530x300", "--distance-mm", "570"]


def write_asc(path, minutes, eyes):
    """1000 Hz in one block, with a fixation every 300 ms and a blink every 6 s."""
    random = np.random.default_rng(1)
    sides = "\t".join(["LEFT", "RIGHT"][:eyes])
    with path.open("w") as file:
        file.write("** CONVERTED FROM made.edf\nMSG\t0 DISPLAY_COORDS 0 0 1919 1079\n")
        file.write(f"MSG\t0 RECCFG CR 1000 2 1 {'LR'[:eyes]}\nMSG\t0 GAZE_COORDS 0 0 1919 1079\n")
        file.write(f"START\t1000 \t{sides}\tSAMPLES\tEVENTS\n")
        file.write(f"SAMPLES\tGAZE\t{sides}\tRATE\t1000.00\tTRACKING\tCR\tFILTER\t2\n")
        for start in range(1000, 1000 + minutes * 60_000, 300):
            x, y = random.uniform(100, 1000, 2)
            rows = np.tile([x, y, 900], eyes) + random.normal(0, 1, (300, 3 * eyes))
            rows[: 100 * (start % 6000 == 1000), :3] = np.nan
            line = "%d" + "\t%7.1f" * 3 * eyes + "\t" + "." * (1 + 2 * eyes) + "\n"
            numbers = np.column_stack([start + np.arange(300), rows]).ravel().tolist()
            file.write(f"SFIX L   {start}\n" + (line * 300 % tuple(numbers)).replace("nan", "  ."))
            file.write(f"EFIX L   {start}\t{start + 299}\t300\t{x:7.1f}\t{y:7.1f}\t    900\n")
        file.write(f"END\t{start + 300} \tSAMPLES\tEVENTS\tRES\t  36.00\t  36.00\n")
    return path


def least_seconds(function, repeats=2):
    seconds = []
    for _ in range(repeats):
        start = time.process_time()
        function()
        seconds.append(time.process_time() - start)
    return min(seconds)


def compare(job, ours, theirs):
    our_s, their_s = least_seconds(ours), least_seconds(theirs)
    print(f"{job:32}{our_s:8.3f}{their_s:15.3f}{their_s / our_s:8.1f}x")


def compare_reading(path, eyes):
    job = f"read ASC, {eyes} eye{'s' * (eyes - 1)}"
    compare(job, lambda: read_log(path), lambda: pymovements.gaze.from_asc(path, events=True))


def compare_detection(path, detector):
    time_ms, x, y = read_log(path).samples[["time_ms", "x", "y"]].to_numpy().T.copy()
    options = {"px_per_deg": (PX_PER_DEG,) * 2, "settings": FixationSettings(detector=detector)}
    compare(
        f"detect, {detector} against I-DT",
        lambda: detect_fixations(time_ms, x, y, **options),
        lambda: pymovements.events.idt(np.column_stack([x, y]) / PX_PER_DEG, time_ms.astype(int)),
    )


def import_an_hour(folder, eyes):
    path, out = write_asc(folder / "hour.asc", 60, eyes), folder / f"out{eyes}"
    words = [sys.executable, "-m", "mammogaze", "import", path, *SCREEN, "--out", out]
    process = psutil.Popen(words, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    peak_bytes = seconds = 0
    while process.poll() is None:
        peak_bytes = max(peak_bytes, process.memory_info().rss)
        seconds = sum(process.cpu_times()[:2])
        time.sleep(0.005)
    if process.returncode:
        raise SystemExit("the import failed")
    print(f"{eyes:4d}{path.stat().st_size / 1e6:10.0f}{peak_bytes / 1e6:10.0f}{seconds:8.1f}")


if __name__ == "__main__":
    warnings.simplefilter("ignore")  # pymovements misses the calibration records of a real file
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        print(f"{'two minutes at 1000 Hz':32}  ours s  pymovements s    ratio")
        for eyes in (2, 1):
            compare_reading(write_asc(folder / "short.asc", 2, eyes), eyes)
        for detector in ("adaptive", "eyenal"):
            compare_detection(folder / "short.asc", detector)
        print("\n`import` of an hour at 1000 Hz, with detection\neyes   file MB   peak MB       s")
        for eyes in (1, 2):
            import_an_hour(folder, eyes)
