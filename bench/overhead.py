"""Times a call on a model so small that all of it is overhead, from C and from Python."""

import json
import subprocess
import tempfile
import timeit
from pathlib import Path

import numpy as np

import fluorite

MODEL = """
<ir_version: 8, opset_import: ["" : 17]>
tiny (float[N, 4] x) => (float[N, 4] y) { y = Relu(x) }
"""
CALLS = 20_000


def seconds_from_c(folder: Path) -> float:
    report = subprocess.check_output(["fluorite", "bench", folder, "--json", "--seconds=0.3"])
    return float(json.loads(report)["median_seconds"])


def seconds_from_python(folder: Path) -> float:
    names = {"model": fluorite.load(folder), "inputs": {"x": np.ones((1, 4), np.float32)}}
    batches = timeit.repeat("model.run(inputs)", number=CALLS, repeat=15, globals=names)
    return float(np.median(batches)) / CALLS


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        source, folder = Path(scratch, "tiny.onnxtxt"), Path(scratch, "tiny")
        source.write_text(MODEL)
        subprocess.run(["fluorite", "compile", source, "-o", folder], check=True)
        print(f"from C       {1e9 * seconds_from_c(folder):5.0f} ns a call")
        print(f"from Python  {1e9 * seconds_from_python(folder):5.0f} ns a call")


if __name__ == "__main__":
    main()
