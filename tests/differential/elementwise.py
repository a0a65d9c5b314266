"""Each function adds a valid node of the operator `op`, or raises InvalidError."""

import numpy as np
import onnx

from builder import require
from operands import broadcastable, partner

TYPES = [np.float32] * 6 + [np.float64, np.float16, np.int64, np.int32, np.uint8, np.int8, np.bool_]


def is_exact(value):
    """A step function may take no other: a rounding error could put it on the other side."""
    return value.exact


def unary(kinds="f", where=lambda value: True, rounds=True, **choices):
    def grow(g, op):
        attributes = {name: g.choice(values) for name, values in choices.items() if g.chance(0.7)}
        g.node(op, g.pick(kinds, where), rounds=rounds, **attributes)

    return grow


def within(least, most):
    """For a function that is defined, and not too steep, only there."""

    def grow(g, op):
        x = g.pick("f")
        if not x.everywhere(lambda array: (least <= array) & (array <= most)):
            x = g.node("Clip", x, g.constant(least, x.dtype), g.constant(most, x.dtype))
        g.node(op, x, rounds=True)

    return grow


def binary(kinds, where=lambda value: True, rounds=False, most=2):
    def grow(g, op):
        x = g.pick(kinds, where)
        operands = [x] + [partner(g, x, where=where) for _ in range(g.randint(2, most) - 1)]
        g.shuffle(operands)
        g.node(op, *operands, rounds=rounds)

    return grow


def divisor_for(g, x):
    def is_far_from_zero(value):
        return value.everywhere(lambda array: abs(array) >= 0.5)

    bounds = {"least": -3, "most": -1} if x.dtype.kind != "u" and g.chance(0.3) else {"least": 1}
    return partner(g, x, where=is_far_from_zero, **bounds)


def divide(g, op):
    x = g.pick("fiu")
    g.node(op, x, divisor_for(g, x), rounds=True)


def modulo(g, op):
    x = g.pick("fiu", is_exact)
    divisor = divisor_for(g, x)
    require(divisor.exact)
    g.node(op, x, divisor, fmod=int(x.dtype.kind == "f" or g.chance(0.5)))


def power(g, op):
    x = g.pick("fi")
    if x.dtype.kind == "f" and g.chance(0.5):
        x = g.node("Add", g.node("Abs", x), g.constant(0.5, x.dtype))
        g.node(op, x, g.parameter(broadcastable(g, x.shape), x.dtype), rounds=True)
    else:
        g.node(op, x, g.constant(g.randint(0, 5), g.choice([x.dtype, np.int64])), rounds=True)


def bit_shift(g, op):
    x = g.node("Cast", g.node("Abs", g.pick("fiu", is_exact)), to=onnx.TensorProto.UINT32)
    amount = g.parameter(broadcastable(g, x.shape), x.dtype)
    g.node(op, x, amount, direction=g.choice(["LEFT", "RIGHT"]))


def clip(g, op):
    x = g.pick("fiu")
    least = g.parameter([], x.dtype, most=0) if g.chance(0.8) else None
    g.node(op, x, least, g.parameter([], x.dtype, least=0) if g.chance(0.8) else None)


def prelu(g, op):
    x = g.pick("f")
    g.node(op, x, g.parameter(broadcastable(g, x.shape), x.dtype))


def where(g, op):
    x = g.pick()
    condition = partner(g, x, np.dtype(np.bool_))
    g.node(op, condition, *g.sample([x, partner(g, x)], 2))


def cast(g, op):
    dtype = np.dtype(g.choice(TYPES))
    x = g.pick(where=lambda value: value.exact or dtype.kind == "f")
    if x.dtype.kind == "f" and dtype.kind in "iu":  # ONNX leaves a number out of range undefined.
        require(
            x.everywhere(lambda array: (abs(array) < 128) & ((array >= 0) | (dtype.kind == "i")))
        )
    if op == "CastLike":
        g.node(op, x, g.constant(0, dtype))
    else:
        g.node(op, x, to=onnx.helper.np_dtype_to_tensor_dtype(dtype))
