"""Quantization. Each function adds a valid node of `op`, or raises InvalidError.

Scales are powers of two, so every engine must round alike.
"""

import numpy as np

from builder import TRIALS, fixed, require_not_empty
from elementwise import is_exact
from layers import layer_sizes, require_room_for_window, windows
from operands import broadcastable


def scales(g, shape, least=-3, most=1):
    return g.constant(2.0 ** g.numbers.integers(least, most + 1, shape), np.float32)


def random_bytes(g, shape, dtype, most=127):
    return np.asarray(g.numbers.integers(0 if dtype == np.uint8 else -most, most + 1, shape), dtype)


def granularity(g, x):
    """The shape of the scales, and the attributes that go with it."""
    axis = g.randrange(x.rank)
    shape = list(map(fixed, x.shape))
    if shape[axis] is None or g.chance(0.3):
        return [], {}
    if None in shape or g.opset < 21:
        return [shape[axis]], {"axis": axis}
    block = g.randint(2, 4)
    shape[axis] = -(-shape[axis] // block)
    return shape, {"axis": axis, "block_size": block}


def quantize(g, op):
    x = g.pick("f", lambda value: is_exact(value) and value.dtype == np.float32, range(1, 6))
    require_not_empty(x)
    if op == "DynamicQuantizeLinear":
        g.node_with_outputs(3, op, x, rounds=True)
        return
    shape, attributes = granularity(g, x)
    zero_point = g.constant(random_bytes(g, shape, g.choice([np.uint8, np.int8])))
    y = g.node("QuantizeLinear", x, scales(g, shape, -6), zero_point, **attributes)
    if op == "DequantizeLinear":
        g.node(op, y, scales(g, shape, most=-1), zero_point, **attributes)


def factor(g, shape, dtype):
    """Without VNNI, ONNX Runtime saturates sums of two products, so these stay below 2^14."""
    extents = [[n if isinstance(n, int) else n[trial] for n in shape] for trial in TRIALS]
    x = g.input_of([random_bytes(g, shape, dtype) for shape in extents])
    require_not_empty(x)
    if None not in map(fixed, x.shape) and g.chance(0.6):
        return g.constant(x.arrays[0])
    return x


def product(g, op, first, second, features, bias=None, **attributes):
    """`features` is the shape that the second factor's parameters may have."""
    shape = features if None not in features and g.chance(0.5) else []
    points = [g.constant(random_bytes(g, [], first.dtype, 9))]
    # ONNX Runtime's convolutions take only one zero point.
    points.append(g.constant(random_bytes(g, [] if "Conv" in op else shape, second.dtype, 9)))
    if op.endswith("Integer"):
        given = g.choice([0, 1, 2, 2])
        return g.node(op, first, second, *points[:given], **attributes)
    result = [scales(g, [], 3, 6), g.constant(random_bytes(g, [], first.dtype))]
    operands = [first, scales(g, []), points[0], second, scales(g, shape), points[1], *result]
    return g.node(op, *operands, *([bias] if bias else []), **attributes)


def factor_types(g):
    return g.choice([(np.uint8, np.uint8), (np.uint8, np.int8), (np.int8, np.int8)])


def matmul(g, op):
    rows, depth, columns = g.extent(), g.extent(), g.extent()
    stack = [g.extent() for _ in range(g.randint(0, 1))]
    left_type, right_type = factor_types(g)
    right_stack = broadcastable(g, stack) if g.chance(0.5) else []
    left = factor(g, [*stack, rows, depth], left_type)
    right = factor(g, [*right_stack, depth, columns], right_type)
    product(g, op, left, right, [None if right_stack else fixed(columns)])


def convolution(g, op):
    rank, channels = g.choice([1, 2, 2]), g.choice([1, 3, 4, 6, 16])
    groups, features = layer_sizes(g, channels)
    taps, strides, dilations = windows(g, rank)
    attributes = {"group": groups, "strides": strides, "dilations": dilations}
    attributes["pads"] = [g.randrange(k) for k in 2 * taps]
    data_type, weight_type = factor_types(g)
    x = factor(g, [g.symbols["N"], channels, *(g.extent() for _ in taps)], data_type)
    require_room_for_window(x, taps, attributes)
    weight = factor(g, [groups * features, channels // groups, *taps], weight_type)
    bias = g.parameter([groups * features], np.int32, most=500) if g.chance(0.5) else None
    product(g, op, x, weight, [groups * features], bias, **attributes)
