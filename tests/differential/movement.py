"""Each function adds a valid node of the operator `op`, or raises InvalidError."""

import numpy as np
import onnx

from builder import fixed, in_trials, require, require_not_empty
from operands import axes_of, axis_of, count_or, integer_list, read_extent, small_count

LEAST, MOST = -(2**63), 2**63 - 1


def transpose(g, op):
    x = g.pick(ranks=range(2, 6))
    g.node(op, x, perm=g.sample(range(x.rank), x.rank) if g.chance(0.9) else None)


def flatten(g, op):
    x = g.pick(ranks=range(1, 6))
    g.node(op, x, axis=g.randint(-x.rank, x.rank))


def reshape(g, op):
    """Keeps, splits, joins and reorders extents, which need not line up with the old ones."""
    x = g.pick()
    entries = []
    with g.aside():
        for axis, extent in enumerate(x.shape):
            factors = [k for k in (2, 3) if all(n % k == 0 for n in extent)]
            entry = fixed(extent) or read_extent(g, x, axis)
            if factors and g.chance(0.5):
                k = g.choice(factors)
                is_number = isinstance(entry, int)
                entries += [entry // k if is_number else g.node("Div", entry, g.integers([k])), k]
            elif entries and g.chance(0.3):
                pair = [integer_list(g, [part]) for part in (entries.pop(), entry)]
                entries.append(g.node("Mul", *pair))
            else:
                entries += [1, entry] if g.chance(0.1) else [entry]
    if g.chance(0.25):
        g.shuffle(entries)
    allows_zero = g.chance(0.5)
    if not allows_zero:
        require_not_empty(x)
        if entries and g.chance(0.3):
            entries[0] = 0
        if entries and g.chance(0.7):
            entries[g.randrange(len(entries))] = -1
    g.node(op, x, integer_list(g, entries), allowzero=int(allows_zero))


def squeeze(g, op):
    x = g.pick(where=lambda value: in_trials(1) in value.shape)
    ones = [axis for axis, extent in enumerate(x.shape) if fixed(extent) == 1]
    g.node(op, x, g.integers(g.sample(ones, g.randint(1, len(ones)))))


def unsqueeze(g, op):
    x = g.pick(ranks=range(5))
    g.node(op, x, g.integers([axis_of(g, x.rank + 1)]))


def concat(g, op):
    x = g.pick(ranks=range(1, 6))
    axis = axis_of(g, x.rank)

    def across(value):
        return [extent for k, extent in enumerate(value.shape) if k != axis % x.rank]

    def piece():
        old = [
            v for v in g.operands if (v.dtype, v.rank, across(v)) == (x.dtype, x.rank, across(x))
        ]
        shape = x.shape
        shape[axis] = g.extent()
        return g.choice(old) if g.chance(0.7) else g.parameter(shape, x.dtype)

    pieces = [x] + [piece() for _ in range(g.choice([0, 1, 1, 1, 2, 3]))]
    g.shuffle(pieces)
    g.node(op, *pieces, axis=axis)


def split(g, op):
    x = g.pick(ranks=range(1, 6))
    axis = axis_of(g, x.rank)
    if g.chance(0.5):
        count = g.randint(2, 3)
        g.node_with_outputs(count, op, x, axis=axis, num_outputs=count)
        return
    with g.aside():
        first = integer_list(g, [count_or(g, g.randint(0, 2))])
        rest = g.node("Sub", read_extent(g, x, axis), first)
    require([int(array[0]) >= 0 for array in rest.arrays])
    g.node_with_outputs(2, op, x, integer_list(g, [first, rest]), axis=axis)


def slice_(g, op):
    x = g.pick(ranks=range(1, 6))
    axes = axes_of(g, x.rank)[:2]
    steps = [g.choice([1, 1, 1, 2, 3, -1, -2]) for _ in axes]
    starts = [g.choice([0, 0, 1, 2, -3] if step > 0 else [-1, MOST, -2, 3]) for step in steps]
    ends = [g.choice([MOST, MOST, -1, 4] if step > 0 else [LEAST, LEAST, 0]) for step in steps]
    bounds = [integer_list(g, [count_or(g, n) for n in bound]) for bound in (starts, ends)]
    result = g.node(op, x, *bounds, g.integers(axes), g.integers(steps))
    require(result.arrays[0].size > 0)


def gather(g, op):
    x = g.pick(ranks=range(1, 5))
    axis = axis_of(g, x.rank)
    require([n > 0 for n in x.shape[axis]])
    shortest = min(x.shape[axis])
    indices = g.numbers.integers(-shortest, shortest, g.choice([(), (1,), (3,), (2, 2)]))
    g.node(op, x, g.constant(indices, g.choice([np.int32, np.int64])), axis=axis)


def pad(g, op):
    x = g.pick("fiu", ranks=range(1, 6))
    axes = axes_of(g, x.rank)[:2]
    mode = g.choice(["constant", "constant", "edge", "reflect", "wrap"])
    # ONNX Runtime mishandles empty tensors, and cropping in the other modes.
    require_not_empty(x)
    require(mode != "wrap" or g.opset >= 19)
    amounts = [g.choice([0, 1, 1, 2, -1 if mode == "constant" else 0]) for _ in 2 * axes]
    for axis, before, after in zip(axes, amounts, amounts[len(axes) :], strict=False):
        require([n + min(before, 0) + min(after, 0) > 0 for n in x.shape[axis]])
    pads = integer_list(g, [count_or(g, n) if mode in ("constant", "edge") else n for n in amounts])
    filler = g.parameter([], x.dtype) if g.chance(0.5) else None
    g.node(op, x, pads, filler, g.integers(axes), mode=mode)


def tile(g, op):
    x = g.pick(ranks=range(1, 5))
    g.node(op, x, integer_list(g, [count_or(g, g.choice([1, 1, 2, 3])) for _ in range(x.rank)]))


def expand(g, op):
    x = g.pick(ranks=range(5))
    shape = [count_or(g, g.randint(1, 4)) if fixed(extent) == 1 else 1 for extent in x.shape]
    g.node(op, x, integer_list(g, [count_or(g, 2)] * g.randint(0, 1) + shape))


def depth_to_space(g, op):
    x = image(g, lambda shape: all(n % 4 == 0 for n in shape[1]), [4, g.extent(), g.extent()])
    g.node(op, x, blocksize=2, mode=g.choice(["DCR", "CRD"]))


def space_to_depth(g, op):
    height = tuple(2 * n for n in g.extent())
    x = image(g, lambda shape: all(n % 2 == 0 for n in shape[2] + shape[3]), [2, height, 4])
    g.node(op, x, blocksize=2)


def image(g, suits, shape):
    """A value of rank 4 whose shape suits, or else a new input with this one after its batch."""
    old = [value for value in g.operands if value.rank == 4 and suits(value.shape)]
    return old[-1] if old else g.input([g.symbols["N"], *shape])


def shape(g, op):
    x = g.pick()
    g.node(op, x, start=g.choice([None, 1, -2]), end=g.choice([None, None, -1]))


def constant(g, op):
    array = g.data([g.randint(1, 3) for _ in range(g.randint(0, 2))], np.float32)
    tensor = onnx.helper.make_tensor("", onnx.TensorProto.FLOAT, array.shape, array.flatten())
    g.node(op, value=tensor, oracle=lambda trial: [array])


def constant_of_shape(g, op):
    x = g.pick()
    with g.aside():
        extents = g.node("Shape", x) if g.chance(0.7) else integer_list(g, [2, small_count(g)])
    filler = onnx.helper.make_tensor("", onnx.TensorProto.FLOAT, [1], [g.choice([0, 1, 1.5])])
    g.node(op, extents, value=filler)


def range_(g, op):
    with g.aside():
        bounds = [g.integers(g.randint(-2, 1)), g.node("Squeeze", small_count(g), g.integers([0]))]
    step = g.choice([1, 1, 2, -1, -3])
    g.node(op, *(bounds if step > 0 else reversed(bounds)), g.integers(step))
