"""Compares default schedules with tuned ones and with Halide's autoschedulers, on one thread."""

import argparse
import json
import math
import random
import re
import shutil
import statistics
import subprocess
import tempfile
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import fluorite
from compare import TOLERANCE, keep_freed_memory, relative_error
from network import Workload, random_inputs
from workloads import WORKLOADS

GROUPS = ("gather", "conv_transpose")
TURN_SECONDS = 0.004
ROUNDS, SLOW_ROUNDS = 15, 3
# The settings to try for each. Later ones take longer to search.
AUTOSCHEDULERS = {
    "Mullapudi2016": ["", ",last_level_cache_size=1048576"],
    "Li2018": [""],
    "Adams2019": [",beam_size=1", ",beam_size=32"],
}

Dims = dict[str, int]
Row = dict[str, Any]


def run_fluorite(*arguments: object) -> str:
    """Returns what it printed to stderr."""
    command = ["fluorite", *map(str, arguments)]
    return subprocess.run(command, check=True, capture_output=True, text=True).stderr


def other_shapes(samples: Sequence[Dims]) -> list[Dims]:
    """Beside each of two samples, between them, and outside both."""

    def scaled(dims: Dims, factor: float) -> Dims:
        return {name: max(round(n * factor), 1) if n > 1 else n for name, n in dims.items()}

    small, large = samples
    between = {name: round(math.sqrt(small[name] * large[name])) for name in small}
    beside = [scaled(dims, factor) for dims in samples for factor in (0.87, 1.13)]
    return [scaled(small, 0.5), *beside, between, scaled(large, 1.35)]


class Study:
    """One workload's libraries and tuning files."""

    def __init__(self, workload: Workload, folder: Path, options: argparse.Namespace) -> None:
        self.model, self.folder, self.options = workload.build(), folder, options
        self.source = folder / "model.onnx"
        self.source.write_bytes(self.model.SerializeToString())
        self.default = self.build()

    def build(self, *options: str) -> fluorite.Model | None:
        """None if the kernel kept its general schedule."""
        with tempfile.TemporaryDirectory() as library:
            notes = run_fluorite("compile", self.source, "-o", library, *options)
            return None if "general schedule" in notes else fluorite.load(library, threads=1)

    def tune(self, name: str, samples: Sequence[Dims], trials: int) -> fluorite.Model | None:
        file = self.folder / name
        shapes = [",".join(f"{k}={n}" for k, n in dims.items()) for dims in samples]
        options = ["--seconds=1e9", "--scheduler-seconds=3", "--threads=1", f"--trials={trials}"]
        run_fluorite("tune", self.source, "-o", file, *options, *(f"--sample={s}" for s in shapes))
        return self.build(f"--tuning={file}")

    def tune_further(self, name: str, dims: Dims) -> tuple[fluorite.Model | None, int]:
        """Goes on from the short search. Also says how many trials that makes in all."""
        journal, earlier = (self.folder / f"{file}.trials" for file in (name, "short.json"))
        if not journal.exists():
            shutil.copy(earlier, journal)
        library = self.tune(name, [dims], 10 * self.options.trials)
        trials = [json.loads(line)["key"] for line in journal.read_text().split("\n")[1:]]
        if len(trials) == earlier.read_text().count("\n"):  # The short search tried everything.
            return library, min(len(trials), self.options.trials)
        return library, trials.count(trials[-1])

    def autoscheduled(self, dims: Dims) -> dict[str, fluorite.Model | None]:
        """Each is told the exact shape, which is more than the other libraries know."""
        limit = self.options.scheduler_seconds
        options = [f"--scheduler-seconds={limit}", *(f"--dim={k}={n}" for k, n in dims.items())]
        libraries = {}
        for name, settings in AUTOSCHEDULERS.items():
            for setting in settings:
                start = time.perf_counter()
                scheduler = f"--scheduler={name},parallelism=1{setting}"
                libraries[name + setting] = self.build(scheduler, *options)
                if time.perf_counter() - start > limit / 8:
                    break  # A wider search would not finish.
        return libraries

    def compare(
        self, libraries: Mapping[str, fluorite.Model | None], dims: Dims, rounds: int = ROUNDS
    ) -> dict[str, float]:
        """Checks each library, and gives its time over the default's: a median of turns."""
        assert self.default
        feeds = random_inputs(self.model, dims)
        present = {name: library for name, library in libraries.items() if library}
        (want,) = self.default.run(feeds).values()
        for name, library in present.items():
            (got,) = library.run(feeds).values()
            if not relative_error(got, want) <= TOLERANCE:
                raise RuntimeError(f"{name} is wrong at {dims}")

        def turn(library: fluorite.Model) -> float:
            library.run(feeds)  # Fetches the weights that the others evicted.
            start, runs = time.perf_counter(), 0
            while (spent := time.perf_counter() - start) < TURN_SECONDS or runs == 0:
                library.run(feeds)
                runs += 1
            return spent / runs

        ratios: dict[str, list[float]] = {name: [] for name in present}
        for _ in range(rounds):
            baseline = turn(self.default)
            for name, library in present.items():
                ratios[name].append(turn(library) / baseline)
        return {name: statistics.median(values) for name, values in ratios.items()}


def study(
    workload: Workload, long_rows: Sequence[Dims], folder: Path, options: argparse.Namespace
) -> dict[str, Any]:
    work = Study(workload, folder, options)
    tuned = work.tune("short.json", workload.shapes, options.trials)
    rows = []
    for number, dims in enumerate(workload.shapes):
        row: Row = {"group": workload.group, "name": workload.name, "dims": dims}
        libraries = {"tuned": tuned}
        if dims in long_rows:
            libraries["long"], row["long_trials"] = work.tune_further(f"long{number}.json", dims)
        row |= work.compare(libraries, dims)
        if options.scheduler_seconds:
            for setting, ratio in work.compare(work.autoscheduled(dims), dims, SLOW_ROUNDS).items():
                name = setting.split(",")[0]
                row[name] = min(ratio, row.get(name, math.inf))
        rows.append(row)
    # A second load of the default shows how much of a difference is noise.
    pair = {"tuned": tuned, "same": work.build()}
    elsewhere = [work.compare(pair, d) | {"dims": d} for d in other_shapes(workload.shapes)]
    return {"rows": rows, "elsewhere": elsewhere}


def describe(row: Row) -> str:
    shape = "x".join(map(str, list(row["dims"].values())[:5]))
    times = [
        f"{name} {row[name]:.2f}" for name in ("tuned", "long", *AUTOSCHEDULERS) if name in row
    ]
    trials = f"  ({row['long_trials']} trials)" if "long" in row else ""
    return f"{row['name']:16}{shape:16}{'  '.join(times)}{trials}"


def summarize(rows: Sequence[Row], elsewhere: Sequence[Row]) -> None:
    mean = statistics.geometric_mean
    print("Time over the default's, by geometric mean:")
    for name in ("tuned", *AUTOSCHEDULERS):
        for group in GROUPS:
            if ratios := [row[name] for row in rows if row["group"] == group and name in row]:
                spread = f"{min(ratios):.2f} to {max(ratios):.2f}"
                print(f"  {name:14}{group:15}{mean(ratios):7.3f}  ({len(ratios)} rows, {spread})")
    if long := [row for row in rows if "long" in row]:
        print(f"Over the long search's time, on {len(long)} rows:")
        print(f"  tuned   {mean(row['tuned'] / row['long'] for row in long):.3f}")
        print(f"  default {mean(1 / row['long'] for row in long):.3f}")
    print(f"Time over the default's, at {len(elsewhere)} shapes that were not tuned for:")
    for name, label in (("tuned", "tuned"), ("same", "the default again")):
        ratios = [row[name] for row in elsewhere]
        print(f"  {label:18}{mean(ratios):.3f}, at worst {max(ratios):.3f}")


def argument_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("./dev bench tuning", description=__doc__)
    parser.add_argument("pattern", nargs="?", default="", help="regex on group/name")
    parser.add_argument("--trials", type=int, default=50)
    parser.add_argument(
        "--long", type=int, default=4, help="how many rows, drawn by seed, get ten times the trials"
    )
    parser.add_argument(
        "--scheduler-seconds", type=int, default=20, help="for each autoscheduler; 0 skips them"
    )
    parser.add_argument("--folder", type=Path, help="keeps the work, so that a run can resume")
    return parser


def main() -> None:
    options = argument_parser().parse_args()
    workloads = [workload for workload in WORKLOADS if workload.group in GROUPS]
    every_row = [(workload.name, dims) for workload in workloads for dims in workload.shapes]
    drawn = random.Random(0).sample(every_row, len(every_row))[: options.long]

    keep_freed_memory()
    rows, elsewhere = [], []
    with tempfile.TemporaryDirectory() as scratch:
        for workload in workloads:
            if not re.search(options.pattern, f"{workload.group}/{workload.name}"):
                continue
            result = (options.folder or Path(scratch)) / workload.name / "result.json"
            if not result.exists():
                result.parent.mkdir(parents=True, exist_ok=True)
                long_rows = [dims for name, dims in drawn if name == workload.name]
                result.write_text(json.dumps(study(workload, long_rows, result.parent, options)))
            found = json.loads(result.read_text())
            print(*map(describe, found["rows"]), sep="\n", flush=True)
            rows += found["rows"]
            elsewhere += found["elsewhere"]
    summarize(rows, elsewhere)


if __name__ == "__main__":
    main()
