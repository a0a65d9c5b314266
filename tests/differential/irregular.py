"""Operators whose positions come from data. Each function adds a valid node, as in movement.py."""

import numpy as np
import onnx

from builder import TRIALS, fixed, in_trials, require, require_not_empty
from elementwise import is_exact
from operands import axis_of


def positions(g, shape, *extents):
    """An input of valid indices. With several extents, its last axis takes them in turn."""
    arrays = []
    for trial in TRIALS:
        bounds = np.array([extent[trial] for extent in extents])
        arrays.append(g.numbers.integers(-bounds, bounds, [in_trials(n)[trial] for n in shape]))
    return g.input_of(arrays)


def data(g, kinds="fiub"):
    x = g.pick(kinds, is_exact, ranks=range(1, 5))
    require_not_empty(x)
    return x


def by_elements(g, op):
    x = data(g, "fi")
    axis, shape = axis_of(g, x.rank), x.shape
    shape[axis] = g.extent()
    at = positions(g, shape, x.shape[axis])
    require_not_empty(at)
    if op == "GatherElements":
        g.node(op, x, at, axis=axis)
        return
    reduction = g.choice(["none", "add", "max"]) if x.dtype != np.float16 else "none"
    g.node(op, x, at, g.input(shape, x.dtype), axis=axis, reduction=reduction)


def by_tuples(g, op):
    x = data(g, "fi")
    length, count = g.randint(1, x.rank), g.extent()
    at = positions(g, [count, length], *x.shape[:length])
    require_not_empty(at)
    if op == "GatherND":
        g.node(op, x, at)
        return
    reduction = g.choice(["none", "add", "min"]) if x.dtype != np.float16 else "none"
    g.node(op, x, at, g.input([count, *x.shape[length:]], x.dtype), reduction=reduction)


def update_cache(g, op):
    require(g.opset >= 24)
    x = g.pick("f", ranks=range(3, 5))
    require_not_empty(x)
    shape = x.shape
    shape[-2] = g.randint(1, min(shape[-2]))
    sizes = zip(x.shape[-2], x.shape[0], strict=True)
    starts = [g.numbers.integers(0, length - shape[-2] + 1, count) for length, count in sizes]
    g.node(op, x, g.input(shape, x.dtype), g.input_of(starts))


def cumulate(g, op):
    x = data(g, "fi")
    flags = {name: g.randint(0, 1) for name in ("exclusive", "reverse")}
    g.node(op, x, g.integers(axis_of(g, x.rank)), **flags)


def one_hot(g, op):
    x = g.pick("i", ranks=range(5))
    require_not_empty(x)
    values = g.constant([0.5, 2], np.float32)
    x = g.node("Cast", x, to=onnx.TensorProto.INT64)
    g.node(op, x, g.integers(g.randint(1, 5)), values, axis=axis_of(g, x.rank + 1))


def reverse_sequence(g, op):
    x = g.pick(ranks=range(2, 5))
    require_not_empty(x)
    time = g.randint(0, 1)
    sizes = zip(x.shape[time], x.shape[1 - time], strict=True)
    lengths = g.input_of([g.numbers.integers(1, longest + 1, count) for longest, count in sizes])
    g.node(op, x, lengths, time_axis=time, batch_axis=1 - time)


def top_k(g, op):
    x = data(g, "fi")
    axis = axis_of(g, x.rank)
    k = g.integers([g.randint(1, min(x.shape[axis]))])
    g.node_with_outputs(2, op, x, k, axis=axis, largest=g.randint(0, 1))


def non_zero(g, op):
    g.node(op, data(g))


def compress(g, op):
    x = data(g)
    axis = axis_of(g, x.rank)
    g.node(op, x, g.input([x.shape[axis]], np.bool_), axis=axis)


def unique(g, op):
    x = data(g, "fi")
    is_narrow = all((fixed(extent) or 9) <= 2 for extent in x.shape[1:])
    g.node_with_outputs(4, op, x, axis=0 if is_narrow else None, sorted=g.randint(0, 1))


def suppression(g, op):
    batch, boxes = g.symbols["N"], g.extent()
    corners = g.input([batch, boxes, 4])
    # Ties would be broken as each engine pleases.
    shapes = [(b, 2, n) for b, n in zip(batch, boxes, strict=True)]
    orders = [g.numbers.permutation(np.prod(shape)).reshape(shape) for shape in shapes]
    scores = g.input_of([np.float32(order / 256) for order in orders])
    require_not_empty(scores)
    overlap = g.constant(0.3001, np.float32)
    g.node(op, corners, scores, g.integers(g.randint(1, 9)), overlap, center_point_box=0)
