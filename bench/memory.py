"""Peak resident memory and load time of published models, beside ONNX Runtime's.

Each figure is from a process of its own, which loads one model and runs its larger input twice.
The memory is what that adds to Python, NumPy and the engine's own library.
"""

import argparse
import importlib
import multiprocessing
import re
import subprocess
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import fluorite
from engines import Feeds
from models import Run, onnxruntime_any_shape
from published import MODELS


def megabytes(field: str) -> float:
    (kilobytes,) = re.findall(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())
    return int(kilobytes) / 1024


def fluorite_any_shape(folder: Path, threads: int) -> Run:
    return fluorite.load(folder, threads).run


def measure(load: Callable[[], Run], feeds: Feeds) -> str:
    importlib.import_module("onnxruntime")
    before, start = megabytes("VmRSS"), time.perf_counter()
    run = load()
    seconds = time.perf_counter() - start
    for _ in range(2):
        run(feeds)
    return f"{megabytes('VmHWM') - before:5.0f} MB, loaded in {1e3 * seconds:5.0f} ms"


def measure_apart(load: Callable[[], Run], feeds: Feeds) -> str:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(measure, load, feeds).result()


def main() -> None:
    parser = argparse.ArgumentParser("./dev bench memory", description=__doc__)
    parser.add_argument("pattern", nargs="?", default="", help="regex on group/name")
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--libraries", type=Path, help="load DIR/NAME instead of compiling")
    options = parser.parse_args()

    for model in MODELS:
        if not re.search(options.pattern, f"{model.group}/{model.name}"):
            continue
        path, feeds = model.fetch(), model.feeds(*model.sizes[-1])
        with tempfile.TemporaryDirectory() as scratch:
            folder = (options.libraries or Path(scratch)) / model.name
            if not options.libraries:
                subprocess.run(["fluorite", "compile", path, "-o", folder], check=True)
            ours = measure_apart(partial(fluorite_any_shape, folder, options.threads), feeds)
        theirs = measure_apart(partial(onnxruntime_any_shape, path, options.threads), feeds)
        print(f"{model.name:12}fluorite {ours}    onnxruntime {theirs}", flush=True)


if __name__ == "__main__":
    main()
