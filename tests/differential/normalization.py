"""Each function adds a valid node of the operator `op`, or raises InvalidError."""

import numpy as np

from builder import fixed, require, require_not_empty
from elementwise import is_exact
from operands import axes_of, axis_of

# Large enough that a group of equal elements does not magnify their rounding errors.
EPSILON = 0.25


def real_operand(g, least_rank=1, where=lambda value: True):
    x = g.pick("f", lambda value: value.dtype == np.float32 and where(value), range(least_rank, 6))
    require_not_empty(x)
    return x


def softmax(g, op):
    x = real_operand(g)
    g.node(op, x, axis=axis_of(g, x.rank), rounds=True)


def hardmax(g, op):
    x = real_operand(g, where=is_exact)
    g.node(op, x, axis=axis_of(g, x.rank))


def layer_norm(g, op):
    x = real_operand(g)
    axis = axis_of(g, x.rank)
    scale, bias = g.parameter(x.shape[axis:]), g.parameter(x.shape[axis:])
    bias = bias if g.chance(0.7) else None
    count = g.choice([1, 1, 3])
    g.node_with_outputs(count, op, x, scale, bias, axis=axis, epsilon=EPSILON, rounds=True)


def channel_norm(g, op):
    x = real_operand(g, 3)
    attributes = {"epsilon": EPSILON}
    if op == "GroupNormalization":
        channels = fixed(x.shape[1])
        require(g.opset >= 21 and channels is not None)
        attributes["num_groups"] = g.choice([k for k in range(1, 9) if channels % k == 0])
    g.node(op, x, g.parameter([x.shape[1]]), g.parameter([x.shape[1]]), rounds=True, **attributes)


def lp_norm(g, op):
    x = real_operand(g, where=is_exact)
    g.node(op, x, axis=axis_of(g, x.rank), p=g.randint(1, 2), rounds=True)


def mean_variance_norm(g, op):
    x = real_operand(g, where=is_exact)
    axes = tuple(axis % x.rank for axis in axes_of(g, x.rank))

    def oracle(trial):  # ONNX Runtime's variance cancels.
        array = x.arrays[trial].astype(np.float64)
        centered = array - array.mean(axes, keepdims=True)
        return [(centered / (array.std(axes, keepdims=True) + 1e-9)).astype(np.float32)]

    g.node(op, x, axes=axes, rounds=True, oracle=oracle)
