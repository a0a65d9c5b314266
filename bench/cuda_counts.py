"""What the CUDA simulator counts for each benchmark row, as a Markdown table. Nothing is timed."""

import argparse
import json
import os
import re
import subprocess
import tempfile
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import onnx

from network import Workload
from workloads import WORKLOADS

SAMPLED_BLOCKS = 24
COLUMNS = (
    "Workload",
    "Shape",
    "Blocks",
    "FMA share",
    "Sectors, load / store",
    "Banks, load / store",
    "Registers",
    "Local bytes",
)


def last_launch(library: Path, dims: dict[str, int]) -> dict[str, Any]:
    """The profile of a run's last launch, which for a single layer is its only one."""
    profile = library / "profile.jsonl"
    subprocess.run(
        ["cudasim", "fluorite", "bench", str(library), "--seconds=0"]
        + [f"--dim={name}={extent}" for name, extent in dims.items()],
        env=os.environ | {"CUDASIM_PROFILE": str(profile), "CUDASIM_SAMPLE": str(SAMPLED_BLOCKS)},
        capture_output=True,
        check=True,
    )
    return dict(json.loads(profile.read_text().splitlines()[-1]))


def row(workload: Workload, dims: dict[str, int], counts: dict[str, Any]) -> list[object]:
    def efficiencies(space: str) -> str:
        return " / ".join(f"{counts[f'{space}_{way}_efficiency']:.0%}" for way in ("load", "store"))

    return [
        workload.name,
        " ".join(f"{name}={extent}" for name, extent in list(dims.items())[:4]),
        counts["grid"][0],
        f"{counts['fma_share']:.0%}",
        efficiencies("global"),
        efficiencies("shared"),
        counts["registers"],
        counts["stack_bytes"],
    ]


def print_row(cells: Iterable[object]) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pattern", nargs="?", default="^(gather|conv_transpose)/")
    pattern = parser.parse_args().pattern

    print_row(COLUMNS)
    print_row(["---"] * len(COLUMNS))
    for workload in WORKLOADS:
        if not re.search(pattern, f"{workload.group}/{workload.name}"):
            continue
        with tempfile.TemporaryDirectory() as folder:
            model, library = Path(folder, "model.onnx"), Path(folder, "library")
            onnx.save(workload.build(), model)
            subprocess.run(
                ["fluorite", "compile", model, "--target=cuda", "-o", library],
                stdout=subprocess.DEVNULL,
                check=True,
            )
            for dims in workload.shapes:
                print_row(row(workload, dims, last_launch(library, dims)))


if __name__ == "__main__":
    main()
