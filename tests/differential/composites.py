"""Each function adds a valid node of the operator `op`, or raises InvalidError."""

from types import SimpleNamespace

import numpy as np
import onnx

from builder import TRIALS, fixed, require_not_empty
from control import SHAPE_STEPS, enclose, variation
from normalization import EPSILON, real_operand
from operands import axes_of, axis_of, count_or, integer_list


def of_rank(g, rank, last=None):
    """An old or a new float32 tensor. With `last`, its last extent is fixed."""

    def suits(x):
        return x.dtype == np.float32 and x.rank == rank and (not last or fixed(x.shape[-1]))

    if any(map(suits, g.operands)) and g.chance(0.7):
        x = g.pick(where=suits)
    else:
        x = g.input([*(g.extent() for _ in range(rank - 1)), last or g.extent()])
    require_not_empty(x)
    return x


def einsum(g, op):
    x = real_operand(g)
    extents = dict(zip("abcde", x.shape, strict=False))
    own = "".join(extents)
    extents["z"] = g.extent()
    other = g.sample(list(extents), g.randint(1, len(extents)))
    y = g.parameter([extents[label] for label in other], least=-1, most=1)
    require_not_empty(y)
    labels = sorted({*own, *other})
    output = g.sample(labels, g.randint(0, len(labels)))
    g.node(op, x, y, equation=f"{own},{''.join(other)}->{''.join(output)}")


def determinant(g, op):
    n = g.randint(1, 4)
    x = g.input([g.extent(), n, n])
    require_not_empty(x)
    g.node(op, x, rounds=True)


def recurrent(g, op):
    x = of_rank(g, 3, last=3)
    direction = g.choice(["forward", "reverse", "bidirectional"])
    count, hidden = 1 + (direction == "bidirectional"), g.choice([1, 4, 7])
    rows, states = {"RNN": 1, "GRU": 3, "LSTM": 4}[op] * hidden, 1 + (op == "LSTM")

    def weights(*shape):
        # Small, so that many steps do not magnify rounding errors.
        return g.constant(g.data((count, *shape), np.float32) / 16)

    optional = [weights(2 * rows), None]
    optional += [g.input([count, x.shape[1], hidden]) for _ in range(states)]
    if g.chance(0.5):
        limits = zip(*x.shape[:2], strict=True)
        optional[1] = g.input_of([g.numbers.integers(1, t + 1, n, np.int32) for t, n in limits])
    optional += [weights(3 * hidden)] * (op == "LSTM")
    operands = [x, weights(rows, fixed(x.shape[2])), weights(rows, hidden)]
    operands += [operand if g.chance(0.6) else None for operand in optional]
    attributes = {"linear_before_reset": g.randint(0, 1)} if op == "GRU" else {}
    attributes |= {"hidden_size": hidden, "direction": direction}
    g.node_with_outputs(1 + states, op, *operands, rounds=True, **attributes)


def scan(g, op):
    x = real_operand(g, 2)
    axis = axis_of(g, x.rank)
    start = g.parameter([n for k, n in enumerate(x.shape) if k != axis % x.rank])
    first_node = len(g.nodes)
    with g.aside():
        state = g.stand_in(list(start.arrays), exact=False)
        piece = g.stand_in([array.take(0, axis) for array in x.arrays], exact=False)
        total = g.node("Add", state, piece)
        shown = variation(g, g.node("Neg", total), SHAPE_STEPS, lambda value: True)
    require_not_empty(shown)
    body, captured = enclose(g, first_node, [state, piece], [total, shown])
    attributes = {"scan_input_axes": [axis], "scan_output_axes": [axis_of(g, shown.rank + 1)]}
    attributes |= {f"scan_{end}_directions": [g.randint(0, 1)] for end in ("input", "output")}
    g.node_with_outputs(
        2,
        op,
        start,
        x,
        captured=captured,
        sources=[shown],
        body=body,
        num_scan_inputs=1,
        **attributes,
    )


def optional(g, op):
    x = g.pick("f")
    name = g.new_name("o")
    wrap = onnx.helper.make_node("Optional", [x.name], [name])
    reader = "OptionalGetElement" if op == "Optional" else op
    g.node(reader, SimpleNamespace(name=name), captured=[x], after=[wrap])


def attention(g, op):
    q = of_rank(g, 4, last=4)
    batch, heads, _, depth = q.shape
    k, v = (
        g.input([batch, heads, (length := g.extent()), depth]),
        g.input([batch, heads, length, 3]),
    )
    require_not_empty(k, v)
    mask = g.parameter([q.shape[2], k.shape[2]]) if g.chance(0.5) else None
    g.node(op, q, k, v, mask, rounds=True)


def rms_norm(g, op):
    x = real_operand(g)
    axis = axis_of(g, x.rank)
    g.node(op, x, g.parameter(x.shape[axis:]), axis=axis, epsilon=EPSILON, rounds=True)


def rotary_embedding(g, op):
    x = g.input([g.extent(), g.choice([1, 2]), g.extent(), 4])
    require_not_empty(x)
    tables = [g.parameter([x.shape[0], x.shape[2], 2]) for _ in range(2)]
    g.node(op, x, *tables, interleaved=g.randint(0, 1))


def loss(g, op):
    x = real_operand(g, 2)
    labels = g.input_of(
        [g.numbers.integers(0, a.shape[1], a.shape[:1] + a.shape[2:]) for a in x.arrays]
    )
    weights = g.parameter([x.shape[1]], least=1) if g.chance(0.5) else None
    g.node(op, x, labels, weights, reduction=g.choice(["none", "sum", "mean"]), rounds=True)


def center_crop_pad(g, op):
    x = real_operand(g)
    axes = axes_of(g, x.rank)
    y = g.node(op, x, integer_list(g, [count_or(g, g.randint(1, 6)) for _ in axes]), axes=axes)
    require_not_empty(y)


def affine_grid(g, op):
    rank, batch = g.randint(2, 3), g.randint(1, 3)
    size = g.integers([batch, 1, *(g.randint(2, 5) for _ in range(rank))])
    g.node(op, g.input([batch, rank, rank + 1]), size, align_corners=g.randint(0, 1), rounds=True)


def window(g, op):
    size = g.input_of([np.array(g.randint(2, 20)) for _ in TRIALS])
    g.node(op, size, periodic=g.randint(0, 1), rounds=True)
