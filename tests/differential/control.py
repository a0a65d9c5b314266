"""If, Loop and sequences. Each function adds a valid node of `op`, or raises InvalidError."""

import functools

import numpy as np
import onnx

import layers
import movement
from builder import TRIALS, fixed, names_read, require, require_not_empty
from elementwise import binary, is_exact, unary
from operands import axis_of, small_count
from oracle import tensor_info


def bound(grow, *ops):
    return [functools.partial(grow, op=op) for op in ops]


# Valid at whatever shapes a later iteration brings.
SHAPE_STEPS = [
    *bound(binary("f"), "Add", "Mul", "Sub"),
    *bound(unary(rounds=False), "Neg", "Relu"),
    *bound(movement.concat, "Concat"),
    *bound(movement.slice_, "Slice"),
    *bound(movement.transpose, "Transpose"),
]
STEPS = [
    *SHAPE_STEPS,
    *bound(movement.pad, "Pad"),
    *bound(movement.reshape, "Reshape"),
    *bound(layers.matmul, "MatMul"),
    *bound(layers.convolution, "Conv"),
    *bound(layers.reduction(), "ReduceSum"),
    lambda g: branch(g, "If"),
    lambda g: loop(g, "Loop"),
]


def variation(g, x, steps, suits):
    """Grows a few nodes from `x`, and gives the last result that suits."""
    with g.aside():
        g.operands.append(x)
        first = len(g.operands) - 1
        for _ in range(g.randint(0, 3)):
            g.attempt(g.choice(steps))
        alike = [v for v in g.operands[first:] if (v.dtype, v.rank) == (x.dtype, x.rank)]
        return g.node("Identity", [x, *filter(suits, alike)][-1])


def enclose(g, first_node, inputs, outputs):
    """Moves the latest nodes into a subgraph. Also gives the outer values that it reads."""
    nodes, g.nodes = g.nodes[first_node:], g.nodes[:first_node]
    infos = [
        [tensor_info(v.name, v.dtype, [None] * v.rank) for v in vs] for vs in (inputs, outputs)
    ]
    graph = onnx.helper.make_graph(nodes, "body", *infos)
    outer = names_read(onnx.helper.make_node("", [], [], body=graph))
    return graph, [g.values[name] for name in sorted(outer)]


def scalar(g, x):
    return g.node("Squeeze", x, g.integers([0]))


def condition(g):
    """From a constant, an input, a shape or data."""
    with g.aside():
        source = g.randrange(4)
        if source == 0:
            return g.constant(g.chance(0.5))
        if source == 1:
            return g.input([], np.bool_)
        if source == 2:
            return g.node("Less", scalar(g, small_count(g)), g.integers(g.randint(1, 4)))
        x = g.pick("f", is_exact)
        return g.node("Less", g.node("ReduceSum", x, keepdims=0), g.constant(0, x.dtype))


def branch(g, op):
    x, taken = g.pick(), condition(g)
    graphs, captured, results = {}, [], []
    for name in ("then_branch", "else_branch"):
        first_node = len(g.nodes)
        results.append(variation(g, x, STEPS, lambda value: True))
        graphs[name], outer = enclose(g, first_node, [], results[-1:])
        captured += outer
    g.node(op, taken, captured=captured, sources=results, **graphs)


def loop(g, op):
    x = g.pick("f", lambda value: value.dtype == np.float32)
    with g.aside():
        is_constant = g.chance(0.4)
        most = g.integers([g.randint(0 if is_constant else 1, 3)])
        trips = scalar(g, most if is_constant else g.node("Min", small_count(g), most))

    first_node, keeps_shape = len(g.nodes), g.chance(0.6)
    with g.aside():
        number = g.stand_in([np.array(0)] * len(TRIALS))
        going = g.stand_in([np.array(True)] * len(TRIALS))
        # Only its first value is known here, so no step function may take it.
        carried = g.stand_in(list(x.arrays), exact=False)
        start = carried
        if g.chance(0.5):
            start = g.node("Add", carried, g.node("Cast", number, to=onnx.TensorProto.FLOAT))
        if keeps_shape:
            result = variation(g, start, STEPS, lambda value: value.shape == x.shape)
        else:
            result = variation(g, start, SHAPE_STEPS, lambda value: True)
        more = g.node("Less", number, g.integers(1)) if g.chance(0.3) else g.node("Identity", going)
        outputs = [more, result]
        # With no iterations, nothing tells the shape of a scan output.
        if keeps_shape and trips.everywhere(lambda count: count > 0) and g.chance(0.6):
            outputs.append(g.node("Neg", carried))
    body, captured = enclose(g, first_node, [number, going, carried], outputs)
    operands = [trips, g.constant(True), x]
    g.node_with_outputs(
        len(outputs) - 1, op, *operands, captured=captured, sources=[result], body=body
    )


SOURCES = ["SequenceConstruct", "SequenceEmpty", "SplitToSequence"]
EDITS = ["SequenceErase", "SequenceInsert", "SequenceMap"]
SINKS = ["ConcatFromSequence", "SequenceAt", "SequenceLength"]


class Sequence:
    """The nodes that make a sequence, which the oracle runs together with the one that reads it."""

    def __init__(self, g):
        self.g, self.nodes, self.operands, self.name, self.length = g, [], [], None, 0

    def then(self, op, *operands, growth=0, **attributes):
        inputs = [self.name] * bool(self.nodes) + [x.name for x in operands]
        self.name, self.length = self.g.new_name("s"), self.length + growth
        self.nodes.append(onnx.helper.make_node(op, inputs, [self.name], **attributes))
        self.operands += operands

    def position(self):
        require(self.length > 0)
        return self.g.integers(self.g.randrange(-self.length, self.length))


def negation(dtype):
    a, b = (tensor_info(name, dtype, None) for name in "ab")
    return onnx.helper.make_graph([onnx.helper.make_node("Neg", ["a"], ["b"])], "map", [a], [b])


def sequence(g, op):
    """Makes one, edits it, and reads a tensor from it."""
    source, edit, sink = (op if op in ops else g.choice(ops) for ops in (SOURCES, EDITS, SINKS))
    x, items = g.pick("f", ranks=range(1, 5)), Sequence(g)
    require_not_empty(x)
    axis = axis_of(g, x.rank)
    if source == "SplitToSequence":
        require(fixed(x.shape[axis]) in range(1, 6))
        items.then(source, x, axis=axis, growth=fixed(x.shape[axis]))
    elif source == "SequenceConstruct":
        items.then(source, x, g.node("Relu", x), growth=2)
    else:
        items.then(source, dtype=onnx.helper.np_dtype_to_tensor_dtype(x.dtype))
        items.then("SequenceInsert", x, growth=1)

    if edit == "SequenceInsert":
        items.then(edit, g.node("Abs", x), items.position(), growth=1)
    elif edit == "SequenceErase":
        items.then(edit, items.position(), growth=-1)
    else:
        items.then(edit, body=negation(x.dtype))

    require(items.length > 0)
    position = [items.position()] if sink == "SequenceAt" else []
    joining = {"axis": axis, "new_axis": g.randint(0, 1)} if sink == "ConcatFromSequence" else {}
    g.node(sink, items, *position, after=items.nodes, captured=items.operands, **joining)
