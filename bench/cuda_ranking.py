"""Checks the order in which the CUDA cost model offers schedules against the simulator's counts.

A schedule's load is its count for the busiest unit of the busiest multiprocessor, or of memory.
Each row's shape is given as typical. Nothing is timed. Run it under `cudasim`.
"""

import argparse
import json
import os
import re
import statistics
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

import fluorite
from cuda_counts import SAMPLED_BLOCKS
from network import Workload
from workloads import WORKLOADS

TIE = 0.01  # Loads that differ by less count as equal.


def load_of(library: Path, shapes: Sequence[Sequence[int]], profile: Path) -> float:
    model = fluorite.load(library)
    profile.write_text("")  # Drops the launches that pack weights at load.
    model.run({x.name: np.zeros(s, x.dtype) for x, s in zip(model.inputs, shapes, strict=True)})
    return float(sum(json.loads(line)["model_us"] for line in profile.read_text().splitlines()))


def loads_in_order(
    workload: Workload, dims: dict[str, int], trials: int, profile: Path
) -> list[tuple[Any, float]]:
    """The knobs and load of the default, and then of each candidate as the tuner would try them."""
    with tempfile.TemporaryDirectory() as folder:
        model, bundle = Path(folder, "model.onnx"), Path(folder, "bundle")
        model.write_bytes(workload.build().SerializeToString())
        sample = ",".join(f"{name}={extent}" for name, extent in dims.items())
        options = ["--target=cuda", f"--trials={trials}", "--scheduler-seconds=0"]
        options += [f"--dim={name}=1:{extent}:{8 * extent}" for name, extent in dims.items()]
        command = ["fluorite", "tune", str(model), f"--bundle={bundle}", f"--sample={sample}"]
        subprocess.run(command + options, capture_output=True, check=True)
        found = json.loads((bundle / "trials.json").read_text())
        builds = [("default", one["baseline"]) for one in found[:1]]
        builds += [(one["knobs"], one["candidate"]) for one in found]
        return [(k, load_of(bundle / lib, found[0]["shapes"][0], profile)) for k, lib in builds]


def rank_correlation(loads: Sequence[float]) -> float | None:
    """Goodman and Kruskal's gamma: 1 if every pair that differs is in order, and -1 if none is."""
    steps = [later / load for k, load in enumerate(loads) for later in loads[k + 1 :]]
    signs = [1 if step > 1 else -1 for step in steps if abs(step - 1) > TIE]
    return statistics.mean(signs) if signs else None


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pattern", nargs="?", default="^(gather|conv_transpose)/")
    parser.add_argument("--trials", type=int, default=8)
    parser.add_argument("--verbose", action="store_true", help="print every candidate")
    arguments = parser.parse_args()

    regrets, correlations = [], []
    with tempfile.NamedTemporaryFile() as profile:
        os.environ.update(CUDASIM_PROFILE=profile.name, CUDASIM_SAMPLE=str(SAMPLED_BLOCKS))
        for workload in WORKLOADS:
            if not re.search(arguments.pattern, f"{workload.group}/{workload.name}"):
                continue
            for dims in workload.shapes:
                found = loads_in_order(workload, dims, arguments.trials, Path(profile.name))
                if not found:
                    continue  # The default is its only schedule.
                loads = [load for _, load in found]
                regrets.append(loads[0] / min(loads))
                correlation = rank_correlation(loads)
                correlations += [] if correlation is None else [correlation]
                shape = "x".join(map(str, list(dims.values())[:5]))
                order = "all tie" if correlation is None else f"correlation {correlation:.2f}"
                print(f"{workload.name:16}{shape:16}regret {regrets[-1]:.2f}  {order}", flush=True)
                for knobs, load in found[1:] if arguments.verbose else []:
                    print(f"    {load / loads[0]:.2f}  {knobs}")
    print(
        f"regret {statistics.geometric_mean(regrets):.3f} (worst {max(regrets):.2f}), "
        f"correlation {statistics.mean(correlations or [0]):.2f}, over {len(regrets)} rows"
    )


if __name__ == "__main__":
    main()
