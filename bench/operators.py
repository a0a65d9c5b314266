"""Times single operators beside ONNX Runtime, each on a small and a large input."""

import argparse
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import onnx.parser
import onnxruntime

import fluorite
from compare import ROUNDS, keep_freed_memory, median_seconds
from engines import Feeds

RANDOM = np.random.default_rng(0)


@dataclass(frozen=True)
class Case:
    """`nodes` compute y from float[N, M] x, and from the inputs that `more` makes."""

    nodes: str
    shapes: Sequence[tuple[int, int]] = ((8, 300), (1000, 1000))
    more: Callable[[int, int], Feeds] = lambda n, m: {}


def normal(*shape: int) -> np.ndarray:
    return RANDOM.standard_normal(shape, np.float32)


def rows(n: int, m: int) -> Feeds:
    return {"at": RANDOM.permutation(n)[: n // 2, None], "u": normal(n // 2, m)}


def columns(n: int, m: int) -> Feeds:
    return {"at": RANDOM.permuted(np.tile(np.arange(m), (n, 1)), axis=1), "u": normal(n, m)}


def boxes(_: int, m: int) -> Feeds:
    corners = 640 * RANDOM.random((1, m, 2), np.float32)
    return {"boxes": np.concatenate([corners, corners + 40 + 10 * normal(1, m, 2)], 2)}


CONSTANTS = """<int64 zero = {0}, int64 one = {1}, int64[1] front = {0}, int64[1] five = {5},
    int64[1] many = {300}, float half = {0.5}, float two = {2}>"""
CASES = {
    "gather": Case("y = Gather(x, at)", more=rows),
    "gather_elements": Case("y = GatherElements <axis = 1> (x, at)", more=columns),
    "scatter_rows": Case("y = ScatterND(x, at, u)", more=rows),
    "scatter_elements": Case("y = ScatterElements <axis = 1> (x, at, u)", more=columns),
    "cum_sum_across": Case("y = CumSum(x, zero)"),
    "cum_sum_along": Case("y = CumSum(x, one)", [(8, 300), (1000, 1000), (1, 1_000_000)]),
    "non_zero_sparse": Case("mask = Greater(x, two)  y = NonZero(mask)"),
    "non_zero_dense": Case("mask = Greater(x, half)  y = NonZero(mask)"),
    "top_5": Case("values, y = TopK(x, five)", [(1, 1000), (1000, 64), (4, 50_000)]),
    "top_300": Case("values, y = TopK(x, many)", [(1, 300), (1, 8400), (1, 672_000)]),
    "suppression": Case(
        "s = Unsqueeze(x, front)  y = NonMaxSuppression(boxes, s, many, half, two)",
        [(1, 1000), (1, 25_000), (80, 8400)],
        boxes,
    ),
}


def model_of(case: Case, feeds: Feeds) -> onnx.ModelProto:
    text = f'<ir_version: 9, opset_import: ["" : 20]> g () => () {CONSTANTS} {{ {case.nodes} }}'
    model = onnx.parser.parse_model(text)
    for name, array in feeds.items():
        # Index tuples and boxes need a fixed length.
        shape = [None] * (array.ndim - 1) + [array.shape[-1] if array.shape[-1] <= 4 else None]
        element = onnx.helper.np_dtype_to_tensor_dtype(array.dtype)
        model.graph.input.append(onnx.helper.make_tensor_value_info(name, element, shape))
    model.graph.output.add(name="y")
    return model


def main() -> None:
    parser = argparse.ArgumentParser("./dev bench operators", description=__doc__)
    parser.add_argument("pattern", nargs="?", default="", help="regex on the name")
    parser.add_argument("--threads", type=int, default=1)
    options = parser.parse_args()
    keep_freed_memory()
    settings = onnxruntime.SessionOptions()
    settings.intra_op_num_threads, settings.log_severity_level = options.threads, 3

    for name, case in CASES.items():
        if not re.search(options.pattern, name):
            continue
        inputs = [{"x": normal(n, m), **case.more(n, m)} for n, m in case.shapes]
        model = model_of(case, inputs[0])
        library = fluorite.compile(model, threads=options.threads)
        session = onnxruntime.InferenceSession(model.SerializeToString(), settings)
        for feeds in inputs:
            calls = partial(library.run, feeds), partial(session.run, None, feeds)
            np.testing.assert_allclose(calls[0]()["y"], calls[1]()[0], rtol=1e-4, atol=0.1)
            ours, theirs = np.min([list(map(median_seconds, calls)) for _ in range(ROUNDS)], 0)
            print(
                f"{name:18}{feeds['x'].shape!s:14}fluorite {1e3 * ours:8.3f}  "
                f"onnxruntime {1e3 * theirs:8.3f} ms  {theirs / ours:.2f}x",
                flush=True,
            )


if __name__ == "__main__":
    main()
