"""Runs of nodes that rewrite rules and fusion look for, and that chance would seldom make."""

import numpy as np
import onnx

from builder import fixed, require
from elementwise import cast
from layers import activations, batch_normalization, convolution
from movement import reshape, slice_, transpose
from operands import axes_of, broadcastable, partner


def again(grow, op):
    """The operator twice, the second time usually on the first's result."""

    def pattern(g):
        grow(g, op)
        grow(g, op)

    return pattern


def neutral_arithmetic(g):
    x = g.pick("fi")
    op, number = g.choice([("Add", 0), ("Sub", 0), ("Mul", 1), ("Div", 1), ("Mul", 0), ("Sum", 0)])
    # The constant may also broadcast x, and then the operation is not neutral after all.
    shape = g.choice([[], [1], [1] * (x.rank + 1), [2] + [1] * x.rank])
    operands = [x, g.constant(np.full(shape, number, x.dtype))]
    g.node(op, *(operands if op == "Div" else g.sample(operands, 2)))


def constants_in_a_row(g):
    x = g.pick("fi")
    first = g.choice(["Add", "Mul", "Sum"])
    for op in (first, g.choice([first, first, "Sub", "Add"])):
        x = g.node(op, *g.sample([x, g.parameter(broadcastable(g, x.shape), x.dtype)], 2))


def repeated_node(g):
    """Common subexpressions."""
    x = g.pick("f")
    op = g.choice(["Neg", "Relu", "Abs"])
    g.node(g.choice(["Add", "Mul"]), g.node(op, x), g.node(g.choice([op, op, "Neg"]), x))


def reduction_of_one(g):
    x = g.pick("f", ranks=range(5))
    axis = g.integers([g.randint(0, x.rank)])
    op = "Reduce" + g.choice(["Sum", "Mean", "Max", "Prod", "L1", "SumSquare"])
    g.node(op, g.node("Unsqueeze", x, axis), axis, keepdims=g.randint(0, 1))


def centering(g):
    """A reduction whose input is read again, as in every normalization."""
    x = g.pick("f", lambda value: value.everywhere(np.size), ranks=range(1, 6))
    total = g.node("ReduceMean", x, g.integers(axes_of(g, x.rank)[:2]), rounds=True)
    g.node(g.choice(["Sub", "Mul"]), x, total)


def flattened_branches(g):
    """The head of a detection network."""
    x = g.pick(ranks=range(2, 6))
    order = [0, *g.sample(range(1, x.rank), x.rank - 1)]
    others = [g.input([x.shape[0], *(g.extent() for _ in order[1:])], x.dtype)]
    branches = [g.node("Flatten", g.node("Transpose", y, perm=order)) for y in [x, *others]]
    g.node("Concat", *branches, axis=1)


def convolution_block(g):
    x = activations(g)
    if g.chance(0.3):
        amounts = [n for _ in range(2) for n in [0, 0, *g.choices([0, 1, 2], k=x.rank - 2)]]
        require(x.everywhere(np.size))
        x = g.node("Pad", x, g.integers(amounts), g.constant(g.choice([0, 0, 1]), x.dtype))
    y = convolution(g, g.choice(["Conv", "ConvTranspose"]), x)
    per_channel = [fixed(y.shape[1])] + [1] * (y.rank - 2)
    for step in g.sample(["BatchNormalization", "Mul", "Add", "residual", "Relu"], 3):
        if step == "BatchNormalization":
            batch_normalization(g, step, y)
            y = g.operands[-1]
        elif step == "Relu":
            y = g.node(step, y)
        elif step == "residual":
            y = g.node("Add", y, partner(g, y))
        else:
            y = g.node(step, y, g.parameter(g.choice([per_channel, per_channel, []])))


def conv1d_spelled_2d(g):
    x = activations(g, [3])
    require(x.everywhere(np.size))
    op, axis = g.choice([("Conv", 2), ("Conv", 3), ("ConvTranspose", 2), ("ConvTranspose", 3)])

    def spatial(along, across):
        return [across, along] if axis == 2 else [along, across]

    channels = fixed(x.shape[1])
    weight = g.parameter([channels, channels, *spatial(g.randint(1, 3), 1)], least=-1, most=1)
    geometry = {"strides": spatial(g.randint(1, 2), 1), "pads": spatial(1, 0) + spatial(1, 0)}
    y = g.node(op, g.node("Unsqueeze", x, g.integers([axis])), weight, rounds=True, **geometry)
    require(y.everywhere(np.size))
    g.node("Squeeze", y, g.integers([axis - g.choice([0, 4])]))


def cast_and_back(g):
    cast(g, "Cast")
    middle = g.operands[-1]
    g.node("Cast", middle, to=onnx.TensorProto.FLOAT)


PATTERNS = [
    again(transpose, "Transpose"),
    again(reshape, "Reshape"),
    again(slice_, "Slice"),
    cast_and_back,
    neutral_arithmetic,
    constants_in_a_row,
    repeated_node,
    reduction_of_one,
    centering,
    flattened_branches,
    convolution_block,
    conv1d_spelled_2d,
]
