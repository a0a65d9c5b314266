"""Tunes each shape of some workloads, and shows how far the default is from what tuning finds."""

import argparse
import json
import re
import statistics
import subprocess
import tempfile
from pathlib import Path
from typing import Any

from network import Workload
from workloads import WORKLOADS


def tuned_records(workload: Workload, dims: dict[str, int], options: list[str]) -> list[Any]:
    with tempfile.TemporaryDirectory() as scratch:
        model, tuning = Path(scratch, "model.onnx"), Path(scratch, "tuning.json")
        model.write_bytes(workload.build().SerializeToString())
        sample = ",".join(f"{name}={extent}" for name, extent in dims.items())
        command = ["fluorite", "tune", str(model), "-o", str(tuning), f"--sample={sample}"]
        subprocess.run([*command, "--seconds=1e9", *options], check=True, capture_output=True)
        return list(json.loads(tuning.read_text())["records"])


def main() -> None:
    parser = argparse.ArgumentParser("./dev bench tuning", description=__doc__)
    parser.add_argument("pattern", nargs="?", default="^(gather|conv_transpose)/")
    parser.add_argument("--trials", default="50")
    parser.add_argument("--threads", default="1")
    arguments = parser.parse_args()
    options = [f"--trials={arguments.trials}", f"--threads={arguments.threads}"]

    gains = []
    for workload in WORKLOADS:
        if not re.search(arguments.pattern, f"{workload.group}/{workload.name}"):
            continue
        for dims in workload.shapes:
            records = tuned_records(workload, dims, options)
            gains.append(max((r["default_seconds"] / r["seconds"] for r in records), default=1))
            shape = "x".join(map(str, list(dims.values())[:5]))
            knobs = " ".join(f"{k}={v}" for r in records for k, v in r["knobs"].items())
            print(f"{workload.name:16}{shape:18}{gains[-1]:.2f}x  {knobs}", flush=True)
    print(f"tuned over default, by geometric mean: {statistics.geometric_mean(gains):.3f}x")


if __name__ == "__main__":
    main()
