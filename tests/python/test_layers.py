"""Gemm, normalizations and composite operators. Each model has many nodes and symbolic shapes."""

import itertools

import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper
from onnx.reference import ReferenceEvaluator

import fluorite


class Bench:
    """A model whose every node gives outputs."""

    def __init__(self, opset=22):
        self.opset, self.random = opset, np.random.default_rng(0)
        self.inputs, self.constants, self.nodes = {}, [], []
        self.names = (f"v{k}" for k in itertools.count())

    def input(self, *shape, dtype=np.float32):
        self.inputs[name := next(self.names)] = shape, np.dtype(dtype)
        return name

    def constant(self, *shape):
        array = self.random.uniform(-1, 1, shape).astype(np.float32)
        self.constants.append(numpy_helper.from_array(array, next(self.names)))
        return self.constants[-1].name

    def node(self, op, *inputs, outputs=1, **attributes):
        names = [next(self.names) for _ in range(outputs)]
        self.nodes.append(helper.make_node(op, inputs, names, **attributes))
        return names

    def model(self):
        inputs = [
            helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(dtype), shape)
            for name, (shape, dtype) in self.inputs.items()
        ]
        outputs = [onnx.ValueInfoProto(name=y) for node in self.nodes for y in node.output]
        graph = helper.make_graph(self.nodes, "bench", inputs, outputs, self.constants)
        opsets = [helper.make_opsetid("", self.opset)]
        return helper.make_model(graph, ir_version=10, opset_imports=opsets)

    def feeds(self, **extents):
        def draw(shape, dtype):
            numbers = self.random.uniform(-1, 1, [extents.get(n, n) for n in shape])
            return np.asarray(numbers if dtype.kind == "f" else 100 * numbers).astype(dtype)

        return {name: draw(*declared) for name, declared in self.inputs.items()}


def assert_agree(got, wanted):
    assert list(got) == list(wanted)
    for name, array in wanted.items():
        np.testing.assert_allclose(got[name], array, 1e-4, 2e-5, err_msg=name, strict=True)


@pytest.fixture
def target(request):
    if request.param == "cuda":
        request.getfixturevalue("driver")
    return request.param


every_target = pytest.mark.parametrize("target", ["host", "cuda"], indirect=True)


def standardized(x, axes, epsilon=1e-5):
    x = x.astype(np.float64)
    return (x - x.mean(axes, keepdims=True)) / np.sqrt(x.var(axes, keepdims=True) + epsilon)


@every_target
def test_normalizations_far_from_zero(target):
    """Here E[x^2] - E[x]^2 would have no right digit."""
    b = Bench()
    x, scale, bias, row = b.input("N", 4, "L"), b.input(4), b.input(4), b.input("L")
    b.node("LayerNormalization", x, row)
    b.node("GroupNormalization", x, scale, bias, num_groups=2)
    b.node("InstanceNormalization", x, scale, bias)
    b.node("MeanVarianceNormalization", x, axes=[0, 2])

    compiled = fluorite.compile(b.model(), target)
    for n, length in ((2, 37), (1, 3000)):
        feeds = b.feeds(N=n, L=length)
        data = feeds[x] = feeds[x] + np.float32(2000)
        groups = standardized(data.reshape(n, 2, -1), 2).reshape(data.shape)
        affine = [
            y * feeds[scale][:, None] + feeds[bias][:, None]
            for y in (groups, standardized(data, 2))
        ]
        wanted = [standardized(data, 2) * feeds[row], *affine, standardized(data, (0, 2), 0)]
        # A float32 mean may be off by a few units of 2**-13, and the deviation is about 0.58.
        np.testing.assert_allclose(list(compiled.run(feeds).values()), wanted, 0, 2**-9)


@every_target
def test_softmax_and_gemm(target, open_in_ort):
    b = Bench(opset=11)  # Its softmaxes flatten.
    x, rows = b.input("N", 3, "L"), b.input("N", 9)
    for op in ("Softmax", "LogSoftmax", "Hardmax"):
        b.node(op, x)
    b.node("Gemm", rows, b.constant(21, 9), b.constant(21), transB=1, alpha=0.5)
    b.node("Gemm", b.input(9, 1), b.input("L", 9), b.constant(), transA=1, transB=1, beta=2.0)

    compiled, oracle = fluorite.compile(b.model(), target), open_in_ort(b.model())
    for n, length in ((1, 1), (5, 37)):
        feeds = b.feeds(N=n, L=length)
        feeds[x] = 10 * feeds[x] + np.float32(1000)
        feeds[x][0, 0] = np.finfo(np.float32).min
        assert_agree(compiled.run(feeds), oracle(feeds))


def test_range_of_floats_that_vary():
    b = Bench()
    names = [b.input() for _ in range(3)]
    (y,) = b.node("Range", *names)
    compiled = fluorite.compile(b.model())

    def run(*numbers):
        return compiled.run(dict(zip(names, np.array(numbers, np.float32), strict=True)))[
            y
        ].tolist()

    assert run(1, 2.25, 0.5) == [1, 1.5, 2]
    assert run(1, -1, -1) == [1, 0]
    assert run(1, 0, 1) == []
    for endless in ((0, 1, 0), (0, np.nan, 1)):
        with pytest.raises(fluorite.Error):
            run(*endless)


HIDDEN, WIDTH = 5, 3
GATES = {"RNN": 1, "GRU": 3, "LSTM": 4}


def add_recurrent(b, op, x, lengths="", is_full=True, direction="bidirectional", **attributes):
    count, rows = 1 + (direction == "bidirectional"), GATES[op] * HIDDEN
    inputs = [x, b.constant(count, rows, WIDTH), b.constant(count, rows, HIDDEN)]
    states = 1 + (op == "LSTM")
    if is_full:
        inputs += [b.constant(count, 2 * rows), lengths]
        inputs += [b.input(count, "B", HIDDEN) for _ in range(states)]
        inputs += [b.constant(count, 3 * HIDDEN)] * (op == "LSTM")
    b.node(op, *inputs, outputs=1 + states, hidden_size=HIDDEN, direction=direction, **attributes)


@every_target
def test_recurrent_layers(target, open_in_ort):
    b = Bench()
    x, lengths = b.input("T", "B", WIDTH), b.input("B", dtype=np.int32)
    add_recurrent(b, "LSTM", x, lengths, clip=0.75)
    add_recurrent(b, "LSTM", x, is_full=False, direction="reverse", input_forget=1)
    add_recurrent(b, "GRU", x, linear_before_reset=1)
    add_recurrent(
        b,
        "GRU",
        x,
        direction="forward",
        activations=["HardSigmoid", "ScaledTanh"],
        activation_alpha=[0.3, 1.5],
        activation_beta=[0.4, 0.5],
    )
    add_recurrent(b, "RNN", x, activations=["Softsign", "Relu"])

    compiled, oracle = fluorite.compile(b.model(), target), open_in_ort(b.model())
    for steps, each in ((6, [6, 1, 4]), (1, [1])):
        feeds = b.feeds(T=steps, B=len(each)) | {lengths: np.array(each, np.int32)}
        assert_agree(compiled.run(feeds), oracle(feeds))
    for outside in (-1, 2):
        with pytest.raises(fluorite.Error, match="is outside"):
            compiled.run(feeds | {lengths: np.array([outside], np.int32)})


def test_recurrent_layer_with_its_batch_first(open_in_ort):
    b = Bench()
    add_recurrent(b, "GRU", b.input("T", "B", WIDTH))
    feeds = b.feeds(T=4, B=3)
    y, last = open_in_ort(b.model())(feeds).values()  # It has only the other layout.

    b.nodes[0].attribute.append(helper.make_attribute("layout", 1))
    b.inputs = {name: ((s[1], s[0], s[2]), dtype) for name, (s, dtype) in b.inputs.items()}
    compiled = fluorite.compile(b.model())
    got = compiled.run({name: x.swapaxes(0, 1) for name, x in feeds.items()})
    assert_agree(got, dict(zip(got, [y.transpose(2, 0, 1, 3), last.swapaxes(0, 1)], strict=True)))

    feeds = b.feeds(T=0, B=2)
    y, last = compiled.run(feeds).values()
    assert y.shape == (2, 0, 2, HIDDEN)
    assert np.array_equal(last, feeds[b.nodes[0].input[5]])


EQUATIONS = {
    "bqhd, bkhd -> bhqk": [("N", "M", 2, 4), ("N", 3, 2, 4)],
    "ij,jk,kl->li": [("N", "M"), ("M", 3), (3, 2)],
    "...ij,...j": [(2, 1, "N", "M"), (3, "M")],
    "iji->j": [("N", 3, "N")],
    "Ba,c": [("N", 1), ("M",)],
    "ij,ij,->": [("N", "M"), ("N", 1), ()],
}


def test_einsum_and_det():
    b = Bench()
    for equation, shapes in EQUATIONS.items():
        b.node("Einsum", *(b.input(*shape) for shape in shapes), equation=equation)
    narrow = b.input("N", "M", dtype=np.int8)
    b.node("Einsum", narrow, narrow, equation="ij,kj")
    matrices = b.input(2, "M", "N", "N")
    (determinants,) = b.node("Det", matrices)

    compiled = fluorite.compile(b.model())
    for n, m in ((5, 7), (1, 1), (0, 2), (2, 0)):
        feeds = b.feeds(N=n, M=m)
        feeds[matrices][0, :1, :, :1] = 0
        wanted = {
            node.output[0]: np.einsum(node.attribute[0].s.decode(), *map(feeds.get, node.input))
            for node in b.nodes[:-1]
        }
        assert_agree(compiled.run(feeds), wanted | {determinants: np.linalg.det(feeds[matrices])})


def test_function_bodies():
    b = Bench(opset=24)
    keys = [b.input("N", 2, "K", 4) for _ in range(2)]
    b.node("Attention", b.input("N", 4, "Q", 4), *keys, b.input("Q", "K"), is_causal=1)
    b.node("RMSNormalization", b.input("N", "Q", "K"), b.input("K"))
    b.node("RotaryEmbedding", keys[0], b.input("N", "K", 2), b.input("N", "K", 2))

    compiled, oracle = fluorite.compile(b.model()), ReferenceEvaluator(b.model())
    for n, q, k in ((2, 3, 5), (1, 1, 1)):
        feeds = b.feeds(N=n, Q=q, K=k)
        wanted = dict(zip(oracle.output_names, oracle.run(None, feeds), strict=True))
        assert_agree(compiled.run(feeds), wanted)


SCAN = """g (float[3] start, float[T, 3] a, float[3, T] b) => (float[3] end, float[3, T] y) {
    end, y = Scan <num_scan_inputs = 2, scan_input_axes = [0, -1], scan_input_directions = [0, 1],
                   scan_output_axes = [1], scan_output_directions = [1],
                   body = step (float[3] s, float[3] p, float[3] q) => (float[3] t, float[3] u) {
                       r = Mul(s, p) t = Add(r, q) u = Sub(t, start)
                   }> (start, a, b)
}"""


def test_scan(parse, simplify, open_in_ort):
    random = np.random.default_rng(0)
    shapes = {"start": [3], "a": [4, 3], "b": [3, 4]}
    feeds = {name: random.random(shape, np.float32) for name, shape in shapes.items()}
    wanted = open_in_ort(parse(SCAN))(feeds)
    compiled = fluorite.compile(parse(SCAN))
    assert_agree(compiled.run(feeds), wanted)
    assert_agree(open_in_ort(simplify(SCAN))(feeds), wanted)
    with pytest.raises(fluorite.Error):
        compiled.run(feeds | {"a": feeds["a"][:2]})


def test_scan_of_a_batch_with_lengths():
    model = onnx.parser.parse_model("""<ir_version: 4, opset_import: ["" : 8]>
        g (int64[N] lengths, float[N] start, float[N, T] x) => (float[N] end, float[N, T] y) {
            end, y = Scan <num_scan_inputs = 1, directions = [1],
                           body = step (float s, float p) => (float t, float u) {
                               t = Add(s, p) u = Identity(t)
                           }> (lengths, start, x)
        }""")
    x = np.array([[1, 2, 4], [8, 16, 32]], np.float32)
    got = fluorite.compile(model).run({"lengths": np.array([3, 2]), "start": x[:, 0], "x": x})
    assert got["end"].tolist() == [8, 32]
    assert got["y"].tolist() == [[5, 7, 8], [24, 32, 0]]


def test_simplify_keeps_them_whole(simplify):
    b = Bench(opset=24)
    x = b.input("T", "B", WIDTH)
    add_recurrent(b, "LSTM", x)
    b.node("RMSNormalization", x, b.constant(WIDTH))
    b.node("Einsum", x, x, equation="tbw,ubw->tu")
    simple = simplify(b.model())
    assert [node.op_type for node in simple.graph.node] == ["LSTM", "RMSNormalization", "Einsum"]
    extents = simple.graph.output[0].type.tensor_type.shape.dim
    assert [n.dim_param or n.dim_value for n in extents] == ["T", 2, "B", HIDDEN]


@pytest.mark.parametrize(
    ("op", "shapes", "attributes", "message"),
    [
        ("RMSNormalization", [(2, 3), (4,)], {}, r"\(RMSNormalization, opset 24\), in its Mul"),
        ("Attention", [(1, 2, 4)] * 3, {}, r"\(Attention, opset 24\)"),
        ("Einsum", [(2, 3)], {"equation": "ijk"}, "label each of the 2 axes"),
        ("Einsum", [(2, 3)], {"equation": "ij->k"}, "only letters of the inputs"),
        ("Einsum", [(2, 3)], {"equation": "ii"}, "extents 2 and 3"),
        ("Det", [(2, 3)], {}, "square"),
        ("GRU", [(2, 1, 3), (1, 5, 3), (1, 6, 2)], {}, r"\[1, 6, 3\] is needed"),
        ("RNN", [(2, 1, 3), (1, 2, 3), (1, 2, 2)], {"activations": ["Sin"]}, "activation 'Sin'"),
    ],
)
def test_refusal_names_the_node(op, shapes, attributes, message):
    b = Bench(opset=24)
    b.node(op, *(b.input(*shape) for shape in shapes), name="mine", **attributes)
    with pytest.raises(fluorite.Error, match=f"(?s)^node 'mine' .*{message}"):
        fluorite.compile(b.model())
