"""Turns an ONNX model into a native library, calls it from C, and times it beside ONNX Runtime."""

import argparse
import os
import shlex
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import onnx
import onnxruntime

import fluorite
from model import TEXT, build_model

SOURCE = Path(__file__).parent
SHAPES = [(1, 64, 8, 8), (2, 64, 19, 23), (4, 64, 40, 30), (1, 64, 128, 128)]
TOLERANCE = 1e-5  # Relative L2 error.


def heading(text: str) -> None:
    print(f"\n== {text} ==\n", flush=True)


def show(*command: str | Path, quiet: bool = False) -> None:
    words = [os.path.relpath(word) if isinstance(word, Path) else word for word in command]
    print(f"$ {shlex.join(words)}", flush=True)
    result = subprocess.run(words, capture_output=quiet, text=True, check=False)
    if result.returncode != 0:
        sys.exit(f"{result.stdout or ''}{result.stderr or ''}error: '{words[0]}' failed")


def median_milliseconds(call: Callable[[], object]) -> float:
    time.sleep(0.2)  # Lets the other engine's threads stop spinning.
    samples: list[float] = []
    deadline = time.perf_counter() + 0.4
    while len(samples) < 5 or time.perf_counter() < deadline:
        start = time.perf_counter()
        call()
        samples.append(time.perf_counter() - start)
    return 1e3 * statistics.median(samples)


def compare(model_path: Path, library: Path, threads: int) -> bool:
    """Prints a table, and returns whether the two engines agree."""
    ours = fluorite.load(library, threads)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    theirs = onnxruntime.InferenceSession(model_path, options, providers=["CPUExecutionProvider"])

    print(f"{'input':20}{'error':>9}{'Fluorite':>13}{'ONNX Runtime':>15}{'speed-up':>10}")
    errors = []
    for shape in SHAPES:
        inputs = {"features": np.random.default_rng(1).standard_normal(shape, np.float32)}
        got, (want,) = ours.run(inputs)["rows"], theirs.run(None, inputs)
        errors.append(np.linalg.norm(got - want) / np.linalg.norm(want))
        our_ms = median_milliseconds(partial(ours.run, inputs))
        their_ms = median_milliseconds(partial(theirs.run, None, inputs))
        times = f"{our_ms:10.3f} ms{their_ms:12.3f} ms{their_ms / our_ms:9.1f}x"
        print(f"{list(shape)!s:20}{errors[-1]:9.1e}{times}", flush=True)
    print("\nThe error is the relative L2 distance between the two engines' outputs.")
    return all(error <= TOLERANCE for error in errors)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="where to build")
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)))
    options = parser.parse_args()
    folder = options.folder.absolute()
    model_path, library = folder / "pyramid.onnx", folder / "pyramid.fluorite"

    heading("1. A model whose batch, height and width are symbols")
    print(TEXT)
    folder.mkdir(parents=True, exist_ok=True)
    onnx.save(build_model(), model_path)

    heading("2. The kernels that it becomes")
    show("fluorite", "explain", model_path)

    heading("3. A native library, and a C program, built with fluorite_add_library")
    show("cmake", "-S", SOURCE, "-B", folder, "-GNinja", f"-DMODEL={model_path}", quiet=True)
    show("cmake", "--build", folder, quiet=True)
    for path in sorted(library.glob("*pyramid*")):
        print(f"  {path.name:18}{path.stat().st_size / 1000:6.0f} kB")

    heading("4. The one library, called from C at several shapes")
    show(folder / "demo", library / "pyramid.weights")

    heading(f"5. Beside ONNX Runtime {onnxruntime.__version__}, on {options.threads} threads")
    if not compare(model_path, library, options.threads):
        sys.exit(f"error: the outputs differ by more than {TOLERANCE}")


if __name__ == "__main__":
    main()
