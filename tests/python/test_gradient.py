"""Expanded Gradient nodes agree with finite differences of the model as ONNX Runtime runs it."""

import re

import numpy as np
import onnx
import pytest

import fluorite

STEP = 2.0**-7
SIZES = [{"N": 2, "M": 2, "H": 5}, {"N": 1, "M": 3, "H": 6}, {"N": 3, "M": 1, "H": 7}]
GRADIENT = "ai.onnx.preview.training.Gradient"


def parse(inputs, outputs, nodes, opset):
    """Lists of integers in `nodes`, such as {1, 2}, become constants."""
    lists = {}
    nodes = re.sub(r"\{(.*?)\}", lambda m: lists.setdefault(m[1], f"list{len(lists)}"), nodes)
    constants = [
        f"int64[{text.count(',') + 1}] {name} = {{{text}}}" for text, name in lists.items()
    ]
    initializers = ", ".join(["float half = {0.5}", *constants])
    return onnx.parser.parse_model(f"""
        <ir_version: 8, opset_import: ["": {opset}, "ai.onnx.preview.training": 1, "paddle": 1]>
        model ({inputs}) => ({outputs}) <{initializers}> {{ {nodes} }}""")


def draw(inputs, sizes, span):
    """Distinct values within `span`. None is within a step of another, or of a multiple of 1/2."""
    shapes = {
        name: [sizes.get(extent) or int(extent) for extent in re.findall(r"\w+", extents)]
        for extents, name in re.findall(r"float(\[.*?\]|) (\w+)", inputs)
    }
    grid = np.arange(*span, 4 * STEP) + 2 * STEP
    count = sum(int(np.prod(shape)) for shape in shapes.values())
    values = iter(np.resize(np.random.default_rng(0).permutation(grid), count))
    return {
        name: np.fromiter(values, np.float32, int(np.prod(shape))).reshape(shape)
        for name, shape in shapes.items()
    }


def finite_differences(function, feeds, name):
    def moved(index, step):
        x = feeds[name].copy()
        x[index] += step
        return function({**feeds, name: x})["y"].astype(np.float64)

    slopes = [
        (moved(at, STEP) - moved(at, -STEP)).sum() / (2 * STEP)
        for at in np.ndindex(feeds[name].shape)
    ]
    return np.reshape(slopes, feeds[name].shape)


@pytest.fixture
def check(simplify, open_in_ort):
    def check(inputs, nodes, opset=20, span=(-2, 2), sizes=SIZES, run=open_in_ort):
        # Without the sine, every element of the result would get the same gradient.
        nodes += " y = Sin(result)"
        forward = parse(inputs, "float[] y", nodes, opset)
        forward = open_in_ort(simplify(forward) if "paddle" in nodes else forward)
        names = list(draw(inputs, SIZES[0], span))
        results = [f"d{name}" for name in names]
        xs = ", ".join(f'"{name}"' for name in names)
        nodes += f' {", ".join(results)} = {GRADIENT} <xs = [{xs}], y = "y"> ({", ".join(names)})'
        backward = run(
            simplify(parse(inputs, ", ".join(f"float[] {r}" for r in results), nodes, opset))
        )
        for size in sizes:
            feeds = draw(inputs, size, span)
            actual = backward(feeds)
            for name in names:
                expected = finite_differences(forward, feeds, name)
                assert actual[f"d{name}"].shape == expected.shape
                bound = 2e-3 * max(1, np.abs(expected).max())
                np.testing.assert_allclose(actual[f"d{name}"], expected, 0, bound, err_msg=name)

    return check


UNARY = {
    (
        -4,
        4,
    ): """Neg Abs Erf Sin Cos Atan Tanh Asinh Floor Ceil Round Sign Relu LeakyRelu Elu<alpha=0.7>
        Celu<alpha=2.0> Selu Sigmoid Softplus Softsign HardSigmoid HardSwish Gelu Mish
        Gelu<approximate="tanh"> ThresholdedRelu Shrink<bias=0.25> Identity Dropout""",
    (-0.75, 0.75): "Exp Tan Sinh Cosh Asin Acos Atanh",
    (1.25, 3): "Reciprocal Sqrt Log Acosh",
}


@pytest.mark.parametrize(
    "span, op", [(span, op) for span, ops in UNARY.items() for op in ops.split()]
)
def test_functions(span, op, check):
    check("float[N, 24] x", f"result = {op}(x)", span=span, sizes=SIZES[:1])


@pytest.mark.parametrize("op", ["Add", "Sub", "Mul", "Div", "Pow", "Min", "Max"])
def test_broadcasts_that_only_the_run_decides(op, check):
    check("float[2, N, 1] a, float[M, 2] b", f"result = {op}(a, b)", span=(1, 2))


@pytest.mark.parametrize("opset", [12, 20])
@pytest.mark.parametrize(
    "inputs, nodes",
    [
        ("float[N, 3] a, float[3] b, float c", "result = Sum(a, b, c, a)"),
        ("float[N, 3] a, float[3] b, float c", "result = Mean(a, b, c)"),
        ("float[N, 3] a, float[3] b, float c", "result = Max(a, b, c, a)"),
        ("float[N, 3] a, float[3] b", "less = Less(a, b) result = Where(less, a, b)"),
        ("float[N, 3] a, float[3] b", "result = PRelu(a, b)"),
        ("float[N, 9] a, float b, float c", "result = Clip(a, b, c)"),
        ("float[N, 9] a", 'result = Clip(a, "", half)'),
        (
            "float[N] a",
            "wide = Cast <to = 11> (a) square = Mul(wide, wide) result = Cast <to = 1> (square)",
        ),
        ("float[N] a, float[2] unused", "two = Add(half, half) result = Pow(a, two)"),
        (
            "float[N, 2, 3] x, float[2] s, float[2] b, float[2] m, float[2] r",
            "v = Exp(r) result = BatchNormalization(x, s, b, m, v)",
        ),
        ("float[N, 2, H] x", "t = Transpose <perm = [1, 2, 0]> (x) result = Reshape(t, {-1, 2})"),
        ("float[N, 2, H] x", "result = Flatten(x)"),
        ("float[N, 2] a, float[M, 2] b", "result = Concat <axis = -2> (a, b, a)"),
        ("float[N, 4] x", "unused, result = Split <axis = 1> (x{split})"),
        ("float[N, 1] x", "result = Expand(x, {2, 1, 3})"),
        ("float[N, 2, 2] x", "result = Tile(x, {2, 1, 3})"),
        ("float[N, H] x", "result = Slice(x, {1, 0}, {-1, 2}, {1, 0})"),
        ("float[N, H] x", "result = Slice(x, {-1, 1}, {-99, 99}, {0, 1}, {-1, 3})"),
        ("float[N, H] x", "result = Slice(x, {-2}, {0}, {1}, {-2})"),
        ("float[N, H] x", "result = Pad(x, {1, -1, 0, 2}, half)"),
        (
            "float[N, H, 2] x",
            "i = Reshape({3, -1, 3, 0}, {2, 2}) result = Gather <axis = 1> (x, i)",
        ),
        ("float[N, 1, 2, 4] x", "result = SpaceToDepth <blocksize = 2> (x)"),
        ("float[N, 8, 1, 2] x", "result = DepthToSpace <blocksize = 2> (x)"),
        ("float[N, 8, 1, 2] x", 'result = DepthToSpace <blocksize = 2, mode = "CRD"> (x)'),
    ],
)
def test_arithmetic_and_movement(inputs, nodes, opset, check):
    check(inputs, nodes.replace("{split}", ", {2, 2}" if opset >= 13 else ""), opset)


@pytest.mark.parametrize(
    "op", ["Sum", "Mean", "Max", "Min", "Prod", "SumSquare", "L1", "L2", "LogSum", "LogSumExp"]
)
def test_reductions(op, check):
    span = (0.5, 1.5) if op in ("LogSum", "Prod") else (-1, 1)
    check("float[N, 2, 3] x", f"result = Reduce{op} <keepdims = 0> (x, {{-1, 0}})", span=span)
    check("float[N, 2, 3] x", f"result = Reduce{op} <axes = [1]> (x)", 12, span)


@pytest.mark.parametrize(
    "a, b",
    [("N, 3", "3, M"), ("3", "N, 3, 2"), ("N, 2, 3", "3"), ("H", "H"), ("N, 2, 3", "2, M, 3, 2")],
)
def test_matrix_products(a, b, check):
    check(f"float[{a}] a, float[{b}] b", "result = MatMul(a, b)", span=(-1, 1))


@pytest.mark.parametrize(
    "x, w, node",
    [
        ("N, 2, H", "4, 2, 3", "Conv <pads = [2, 0]>"),
        ("N, 4, H", "4, 2, 2", "Conv <group = 2, strides = [3], dilations = [2], pads = [1, 2]>"),
        ("N, 1, H, 3", "4, 1, 3, 2", 'Conv <strides = [2, 1], auto_pad = "SAME_LOWER">'),
        ("N, 1, 7", "4, 1, 2", "Conv <strides = [3]>"),
        (
            "N, 2, H",
            "2, 4, 3",
            "ConvTranspose <strides = [2], pads = [1, 0], output_padding = [1]>",
        ),
        (
            "N, 4, H, 2",
            "4, 2, 2, 1",
            "ConvTranspose <group = 2, strides = [3, 1], dilations = [2, 1]>",
        ),
        ("N, 1, H", "1, 4, 4", 'ConvTranspose <strides = [2], auto_pad = "SAME_UPPER">'),
        (
            "N, H, 2, 1",
            "1, 4, 3, 1",
            'paddle.conv2d_transpose_bias <strides = [2, 1], padding_algorithm = "SAME",'
            ' data_format = "NHWC">',
        ),
    ],
)
def test_convolutions(x, w, node, check):
    check(f"float[{x}] x, float[{w}] w, float[4] b", f"result = {node} (x, w, b)", span=(-0.5, 0.5))


def test_a_network_compiles_and_runs(check):
    check(
        "float[N, 2, H] x, float[3, 2, 2] w, float[3, 2] v, float[M, 1] b",
        """c = Conv <strides = [2]> (x, w) r = Tanh(c) p = ReduceMean <keepdims = 0> (r, {2})
        m = MatMul(p, v) result = Mul(m, b)""",
        span=(-1, 1),
        run=lambda model: fluorite.compile(model).run,
    )


@pytest.fixture
def gradients(simplify, open_in_ort):
    def gradients(nodes, **feeds):
        inputs = ", ".join(f"float[{len(value)}] {name}" for name, value in feeds.items())
        model = open_in_ort(simplify(parse(inputs, "float[] da, float[] db", nodes, 20)))
        return [d.tolist() for d in model({k: np.float32(v) for k, v in feeds.items()}).values()]

    return gradients


def test_ties_go_to_the_first_operand(gradients):
    nodes = f'y = Min(a, b) da, db = {GRADIENT} <xs = ["a", "b"], y = "y"> (a, b)'
    assert gradients(nodes, a=[1, 2, 3], b=[3, 2, 1]) == [[1, 1, 0], [0, 0, 1]]


def test_a_product_with_zeros(gradients):
    nodes = f"""p = ReduceProd(a) q = ReduceProd(b) y = Add(p, q)
        da, db = {GRADIENT} <xs = ["a", "b"], y = "y"> (a, b)"""
    assert gradients(nodes, a=[2, 0, 3], b=[0, 5, 0]) == [[0, 6, 0], [0, 0, 0]]


def test_is_evaluated_at_its_inputs_even_if_they_are_one_value(gradients):
    nodes = f"""square = Mul(a, a) p = Mul(square, b) y = Mul(p, z)
        da, db = {GRADIENT} <xs = ["a", "b"], zs = ["z"], y = "y"> (c, c, a)"""
    assert gradients(nodes, a=[5], b=[7], z=[11], c=[3]) == [[2 * 3 * 3 * 5], [3 * 3 * 5]]


def test_variables_are_neither_merged_nor_folded(gradients):
    nodes = f"""a = Identity(x) b = Add(half, half) p = Mul(a, x) y = Mul(p, b)
        da, db = {GRADIENT} <xs = ["a", "b"], y = "y"> (a, b)"""
    assert gradients(nodes, x=[3]) == [[3], 9]


def test_second_derivatives(gradients):
    nodes = f"""square = Mul(x, x) y = Mul(square, x)
        da = {GRADIENT} <xs = ["x"], y = "y"> (x)
        db = {GRADIENT} <xs = ["x"], y = "da"> (x)"""
    assert gradients(nodes, x=[5]) == [[75], [30]]
