"""Times fluorite on published models beside its peers, after checking every output.

Two rows a model are warm calls, against peers specialised to that shape. The third is the mean
first call over shapes never seen before, against peers loaded once for every shape. The peers
run on the CPU whatever the target."""

import argparse
import json
import multiprocessing
import re
import shutil
import statistics
import sys
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import onnx

import compare
import engines
import fluorite
from compare import Row
from engines import Feeds
from published import MODELS, Model

Run = Callable[[Feeds], Feeds]  # Takes any shape and returns every output.


def onnxruntime_any_shape(path: Path, threads: int) -> Run:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = 3
    session = onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
    names = [output.name for output in session.get_outputs()]
    return lambda feeds: dict(zip(names, session.run(None, feeds), strict=False))


def openvino_any_shape(path: Path, threads: int) -> Run:
    import openvino

    config = {"INFERENCE_NUM_THREADS": threads, "INFERENCE_PRECISION_HINT": "f32"}
    request = openvino.Core().compile_model(path, "CPU", config).create_infer_request()
    names = [output.name for output in onnx.load(path).graph.output]
    infer = partial(request.infer, share_inputs=True, share_outputs=True)
    return lambda feeds: dict(zip(names, infer(feeds).to_tuple(), strict=False))


PEERS = {"onnxruntime": onnxruntime_any_shape, "openvino": openvino_any_shape}


def worst_error(got: Feeds, want: Feeds) -> float:
    """Names, order, types, shapes and integers must match exactly."""
    layouts = [[(name, a.dtype, a.shape) for name, a in outputs.items()] for outputs in (got, want)]
    if layouts[0] != layouts[1]:
        return np.inf
    errors = [
        compare.relative_error(a, b) if b.dtype.kind == "f" else np.inf
        for a, b in zip(got.values(), want.values(), strict=False)
        if not np.array_equal(a, b)
    ]
    return float(np.max(errors, initial=0))  # Unlike the built-in, keeps NaN.


def first_calls(run: Run, cases: Sequence[tuple[Feeds, Feeds]]) -> tuple[float, float]:
    """The mean milliseconds and the worst error of one call on each case."""
    time.sleep(compare.SETTLE_SECONDS)
    seconds, errors = [], []
    for feeds, want in cases:
        start = time.perf_counter()
        got = run(feeds)
        seconds.append(time.perf_counter() - start)
        errors.append(worst_error(got, want))
    return 1e3 * statistics.mean(seconds), float(np.max(errors))


def each_peer(action: Callable[[str], Any], names: Sequence[str]) -> dict[str, Any]:
    """Leaves out, aloud, a peer that cannot run the model."""
    results = {}
    for name in names:
        try:
            results[name] = action(name)
        except RuntimeError as error:
            print(f"without {name}: {' '.join(str(error).split())[-200:]}", flush=True)
    return results


def load_library(model: Model, path: Path, options: argparse.Namespace) -> Any:
    if options.libraries:
        return fluorite.load(options.libraries / model.name, threads=options.threads)
    return fluorite.compile(path, target=options.target, threads=options.threads)


def measure(model: Model, options: argparse.Namespace) -> Iterator[Row]:
    path, threads = model.fetch(), options.threads
    start = time.perf_counter()
    library = None if options.peers_only else load_library(model, path, options)
    compile_seconds = (
        None if options.peers_only or options.libraries else time.perf_counter() - start
    )

    reference = onnxruntime_any_shape(path, threads)
    warm, unseen = (
        [(feeds := model.feeds(*size), reference(feeds)) for size in sizes]
        for sizes in (model.sizes, model.unseen)
    )
    peers = each_peer(lambda name: PEERS[name](path, threads), list(PEERS))

    def row(group: str, size: str, results: dict[str, tuple[float, float]]) -> Row:
        ms, errors = ({name: pair[i] for name, pair in results.items()} for i in (0, 1))
        result: Row = {
            "group": group,
            "name": model.name,
            "dims": {"size": size},
            "ms": ms,
            "error": errors,
        }
        if library:
            result["right"] = errors["fluorite"] <= model.tolerance
            result["speedup"] = min(ms[name] for name in ms if name in PEERS) / ms["fluorite"]
        return result | {"compile_seconds": compile_seconds}

    def specialized(feeds: Feeds, name: str) -> engines.Call:
        return compare.PEERS[name](onnx.load(path), feeds, threads)

    def everyone(cases: Sequence[tuple[Feeds, Feeds]]) -> dict[str, tuple[float, float]]:
        results = each_peer(lambda name: first_calls(peers[name], cases), list(peers))
        return results | ({"fluorite": first_calls(library.run, cases)} if library else {})

    for size, (feeds, want) in zip(model.sizes, warm, strict=False):
        errors = {name: error for name, (_, error) in everyone([(feeds, want)]).items()}
        able = [name for name in errors if name in PEERS]
        calls = each_peer(partial(specialized, feeds), able)
        if library:
            calls["fluorite"] = engines.fluorite_model(
                library, feeds, "cuda" if options.target == "cuda" else "cpu"
            )
        rounds = [
            {n: compare.median_seconds(call) for n, call in calls.items()}
            for _ in range(compare.ROUNDS)
        ]
        results = {
            name: (1e3 * min(times[name] for times in rounds), errors[name]) for name in calls
        }
        yield row(model.group, "x".join(map(str, size)), results)
    yield row("unseen", "unseen", everyone(unseen))


def failure(model: Model, reason: str) -> Row:
    print(f"{model.name:22}FAILED {reason}", flush=True)
    return {"group": model.group, "name": model.name, "failed": reason}


def report(model: Model, options: argparse.Namespace) -> list[Row]:
    compare.keep_freed_memory()
    rows: list[Row] = []
    try:
        for row in measure(model, options):
            if not rows and row["compile_seconds"] is not None:
                print(f"{model.name:22}compiled in {row['compile_seconds']:.1f} s")
            errors = "  ".join(
                f"{name} {e:.0e}" for name, e in row["error"].items() if name != "onnxruntime"
            )
            print(f"{compare.describe(row)}  error: {errors}", flush=True)
            rows.append(row)
    except Exception as error:
        rows.append(failure(model, f"{type(error).__name__}: {error}"))
    return rows


def report_apart(model: Model, options: argparse.Namespace) -> list[Row]:
    """In a process of its own, so that even a crash costs only this model."""
    try:
        with ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as pool:
            return pool.submit(report, model, options).result()
    except BrokenExecutor:
        return [failure(model, "the process crashed")]


def summarize(rows: Sequence[Row], require: float) -> int:
    speedups = defaultdict(list)
    for row in rows:
        if "speedup" in row:
            speedups[row["group"]].append(row["speedup"])
    means = {group: statistics.geometric_mean(values) for group, values in speedups.items()}
    wrong = sum(not row.get("right", True) for row in rows)
    failed = sum("failed" in row for row in rows)
    parts = [f"{len({row['name'] for row in rows})} models, {failed} failed, {wrong} rows wrong"]
    if means:
        groups = (f"{g} {mean:.2f}x (worst {min(speedups[g]):.2f}x)" for g, mean in means.items())
        parts.append(f"against the fastest peer: {', '.join(groups)}")
    if slowest := max(row.get("compile_seconds") or 0 for row in rows):
        parts.append(f"slowest compile {slowest:.1f} s")
    print("; ".join(parts))
    return int(wrong > 0 or failed > 0 or any(mean < require for mean in means.values()))


def main(models: Sequence[Model]) -> int:
    parser = compare.argument_parser("./dev bench models", __doc__)
    options = parser.parse_args()

    chosen = [m for m in models if re.search(options.pattern, f"{m.group}/{m.name}")]
    if not chosen:
        parser.error("no model matches")
    if options.export:
        options.export.mkdir(parents=True, exist_ok=True)
        for model in chosen:
            shutil.copyfile(model.fetch(), options.export / f"{model.name}.onnx")
        return 0

    rows = [row for model in chosen for row in report_apart(model, options)]
    if options.json:
        options.json.write_text(json.dumps(rows, indent=1))
    return summarize(rows, options.require)


if __name__ == "__main__":
    sys.exit(main(MODELS))
