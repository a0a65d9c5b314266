"""The rules that import and shape inference apply to functions, branches and sequences.

Each is shown before and after, through `simplify`. ONNX Runtime evaluates both.
"""

import itertools
import json
import subprocess

import numpy as np
import onnx
import onnx.parser
import pytest
from onnx import helper, numpy_helper

HEADER = '<ir_version: 10, opset_import: ["" : 17, "local" : 1]>\n'
FUNCTION = '<domain: "local", opset_import: ["" : 17, "local" : 1]{}>\n{}\n'
SIGNATURE = """g (float[N] x, float[N] z, bool flag, int64 k) => (float[?] y)
    <bool yes = {1}, bool no = {0}, int64 zero = {0}, int64 one = {1}, int64 last = {-1},
     int64[2] square = {2, 2}, float[3] three = {1, 2, 3}>"""


def model(body, *functions, signature=SIGNATURE):
    """A function is its text, or that and an overload."""
    texts = [
        FUNCTION.format("", f)
        if isinstance(f, str)
        else FUNCTION.format(f', overload: "{f[1]}"', f[0])
        for f in functions
    ]
    return onnx.parser.parse_model(f"{HEADER}{signature} {{ {body} }}\n" + "".join(texts))


def choice(condition, then, otherwise, outputs="float[?] t"):
    return f"""If({condition}) <then_branch = a () => ({outputs}) {{ {then} }},
                                else_branch = b () => ({outputs}) {{ {otherwise} }}>"""


def loop(controls, body):
    return f"""y = Loop({controls}, x) <body = b (int64 i, bool c, float[?] v)
        => (bool d, float[?] w) {{ d = Constant <value = bool {{1}}> () {body} }}>"""


def formula(graph, names=None):
    """The graph's outputs as expressions of its inputs. A body's are $0, $1 and so on."""
    if names is not None:
        names = names | {value.name: f"${k}" for k, value in enumerate(graph.input)}
    names = names or {}
    for tensor in graph.initializer:
        names[tensor.name] = str(numpy_helper.to_array(tensor).tolist())
    for node in graph.node:
        operands = [names.get(name, name) for name in node.input]
        operands += [f"{{{formula(a.g, names)}}}" for a in node.attribute if a.HasField("g")]
        operands += [f"{a.name}={a.f:g}" for a in node.attribute if a.HasField("f")]
        text = (
            operands[0] if node.op_type == "Identity" else f"{node.op_type}({', '.join(operands)})"
        )
        for k, name in enumerate(node.output):
            names[name] = text if len(node.output) == 1 else f"{text}.{k}"
    return "; ".join(names.get(output.name, output.name) for output in graph.output)


@pytest.fixture
def explain(tmp_path):
    def explain(proto):
        onnx.save(proto, tmp_path / "model.onnx")
        command = ["fluorite", "explain", tmp_path / "model.onnx", "--json"]
        return subprocess.run(command, capture_output=True, text=True, timeout=60, check=False)

    return explain


@pytest.fixture
def rules(explain):
    def rules(proto):
        result = explain(proto)
        assert result.returncode == 0, result.stderr
        return [firing["rule"] for firing in json.loads(result.stdout)["rules"]]

    return rules


@pytest.fixture
def expect(simplify, open_in_ort):
    """Checks what a model becomes, and that its values stay those of `reference`, or its own."""

    def expect(before, after, reference=None):
        simple = simplify(before)
        assert formula(simple.graph) == after
        assert not simple.functions
        old, new = reference or open_in_ort(before), open_in_ort(simple)
        for n, flag, k in itertools.product([1, 3], [False, True], [0, 1]):
            x, z = np.random.default_rng(n).normal(size=(2, n)).astype(np.float32)
            feeds = {"x": x, "z": z, "flag": np.array(flag), "k": np.array(k)}
            np.testing.assert_array_equal(new(feeds)["y"], old(feeds)["y"], strict=True)

    return expect


LEAK = "Leak <slope: float = 0.5> (v) => (r) { r = LeakyRelu <alpha: float = @slope> (v) }"
PAIR = "Pair (v) => (p, q) { p = Neg(v) q = Abs(v) }"
PICK = """Pick <first, second> (c) => (r) {
    r = If(c) <then_branch: graph = @first, else_branch: graph = @second> }"""
TWO = "float[?] t, float[?] u"
SEQUENCE = "seq(float[?]) t"
UNEVEN_SEQUENCES = choice(
    "flag", "t = SequenceConstruct(x, z)", "n = Neg(x) t = SequenceConstruct(n)", SEQUENCE
)

# Rule, model, and what it becomes.
FIRINGS = {
    "true_condition": (
        "constant_if",
        model(f"y = {choice('yes', 't = Mul(x, z)', 't = Neg(x)')}"),
        "Mul(x, z)",
    ),
    "condition_that_shapes_prove": (
        "constant_if",
        model(f"n = Size(x) c = Less(n, zero) y = {choice('c', 't = Abs(x)', 't = Neg(x)')}"),
        "Neg(x)",
    ),
    "identity_function": (
        "inline_function",
        model("y = local.Same(x)", "Same (v) => (r) { r = Identity(v) }"),
        "x",
    ),
    "calls_within_calls": (
        "inline_function",
        model(
            "y = local.Outer(x, z)",
            "Outer (v, w) => (r) { t = local.Inner(v, w) r = Add(t, v) }",
            "Inner (v, w) => (r) { t = local.Minus(v, w) r = Add(t, w) }",
            "Minus (v, w) => (r) { r = Sub(v, w) }",
        ),
        "Add(Add(Sub(x, z), z), x)",
    ),
    "wrapper_that_swaps_its_arguments": (
        "inline_function",
        model(
            "y = local.Swap(x, z)",
            "Swap (v, w) => (r) { r = local.Minus(w, v) }",
            "Minus (v, w) => (r) { r = Sub(v, w) }",
        ),
        "Sub(z, x)",
    ),
    "attributes_and_defaults": (
        "inline_function",
        model("t = local.Leak(x) y = local.Leak <slope = 0.25> (t)", LEAK),
        "LeakyRelu(LeakyRelu(x, alpha=0.5), alpha=0.25)",
    ),
    "overloads": (
        "inline_function",
        model(
            "t = local.F:negative(x) y = local.F:positive(t)",
            ("F (v) => (r) { r = Neg(v) }", "negative"),
            ("F (v) => (r) { r = Relu(v) }", "positive"),
        ),
        "Relu(Neg(x))",
    ),
    "captures_in_a_function_called_twice": (
        "inline_function",
        model(
            "p = local.Square(x, yes) q = local.Square(z, yes) y = Sub(p, q)",
            f"Square (v, c) => (r) {{ r = {choice('c', 't = Mul(v, v)', 't = Neg(v)')} }}",
        ),
        "Sub(Mul(x, x), Mul(z, z))",
    ),
    "call_in_a_branch_that_stays": (
        "inline_function",
        model(f"y = {choice('flag', 't = local.Leak(x)', 't = Neg(z)')}", LEAK),
        "If(flag, {LeakyRelu(x, alpha=0.5)}, {Neg(z)})",
    ),
    "call_in_a_loop_that_stays": (
        "inline_function",
        model(loop("k, flag", "w = local.Leak(v)"), LEAK),
        "Loop(k, flag, x, {True; LeakyRelu($2, alpha=0.5)})",
    ),
    "unused_function_output": (
        "prune_function_outputs",
        model("y, unused = local.Pair(x)", PAIR),
        "Neg(x)",
    ),
    "unused_if_output": (
        "prune_if_outputs",
        model(
            f"unused, y = {choice('flag', 't = Neg(x) u = Abs(x)', 't = Neg(z) u = Relu(z)', TWO)}"
        ),
        "If(flag, {Abs(x)}, {Relu(z)})",
    ),
    "element_of_a_construction": (
        "sequence_at",
        model("s = SequenceConstruct(x, z) t = SequenceAt(s, last) y = Neg(t)"),
        "Neg(z)",
    ),
    "element_of_a_functions_result": (
        "sequence_at",
        model(
            "s = local.Both(x) y = SequenceAt(s, one)",
            "Both (v) => (s) { p = Neg(v) q = Abs(v) s = SequenceConstruct(p, q) }",
        ),
        "Abs(x)",
    ),
    "erase_then_insert": (
        "edit_sequence",
        model("""s = SequenceConstruct(x, z) t = SequenceErase(s, last) n = Neg(x)
            u = SequenceInsert(t, n, last) y = ConcatFromSequence <axis = 0> (u)"""),
        "Concat(Neg(x), x)",
    ),
    "element_that_was_set": (
        "sequence_at_through_edit",
        model("""s = SequenceConstruct(x, z) t = SequenceErase(s, zero) n = Neg(x)
            u = SequenceInsert(t, n, zero) p = SequenceAt(u, zero) q = SequenceAt(u, one)
            y = Sub(p, q)"""),
        "Sub(Neg(x), z)",
    ),
    "element_of_either_branch": (
        "sink_sequence_at",
        model(f"s = {UNEVEN_SEQUENCES} y = SequenceAt(s, last)"),
        "If(flag, {z}, {Neg(x)})",
    ),
    "growing_sequence": (
        "unroll_loop",
        model("""two = Add(one, one) s = SequenceConstruct(z)
            t, unused = Loop(two, yes, s, x) <
                body = b (int64 i, bool c, seq(float[N]) list, float[N] v)
                    => (bool d, seq(float[N]) longer, float[N] w) {
                    d = Identity(c) w = Sin(v) longer = SequenceInsert(list, w) }>
            y = ConcatFromSequence <axis = 0> (t)"""),
        "Concat(z, Sin(x), Sin(Sin(x)))",
    ),
}

BOTH_SEQUENCES = choice(
    "flag", "t = SequenceConstruct(x, z)", "t = SequenceConstruct(z, x)", SEQUENCE
)

# Rule, a model in which it must not fire, and what that becomes.
NEAR_MISSES = {
    "condition_from_an_input": (
        "constant_if",
        model(f"y = {choice('flag', 't = Mul(x, z)', 't = Neg(x)')}"),
        "If(flag, {Mul(x, z)}, {Neg(x)})",
    ),
    "function_of_another_domain": (
        "inline_function",
        model("y = Relu(x)", "Relu (v) => (r) { r = Neg(v) }"),
        "Relu(x)",
    ),
    "graphs_that_the_function_holds": (
        "bind_graph_attribute",
        model(
            "y = local.F(x, flag)",
            f"F (v, c) => (r) {{ r = {choice('c', 't = Abs(v)', 't = Neg(v)')} }}",
        ),
        "If(flag, {Abs(x)}, {Neg(x)})",
    ),
    "used_function_outputs": (
        "prune_function_outputs",
        model("p, q = local.Pair(x) y = Mul(p, q)", PAIR),
        "Mul(Neg(x), Abs(x))",
    ),
    "if_output_that_only_a_body_reads": (
        "prune_if_outputs",
        model(f"""p, q = {choice("flag", "t = Neg(x) u = Abs(x)", "t = Neg(z) u = Abs(z)", TWO)}
            y = {choice("yes", "t = Mul(p, q)", "t = Neg(p)")}"""),
        "Mul({0}.0, {0}.1)".format("If(flag, {Neg(x); Abs(x)}, {Neg(z); Abs(z)})"),
    ),
    "position_from_an_input": (
        "sequence_at",
        model("s = SequenceConstruct(x, z) y = SequenceAt(s, k)"),
        "Gather(Concat(Unsqueeze(x, [0]), Unsqueeze(z, [0])), k)",
    ),
    "sequence_that_is_only_built": (
        "edit_sequence",
        model("s = SequenceConstruct(x, z) y = ConcatFromSequence <axis = 0> (s)"),
        "Concat(x, z)",
    ),
    "element_from_before_the_edit": (
        "sequence_at_through_edit",
        model("s = SequenceConstruct(x, z) t = SequenceErase(s, zero) y = SequenceAt(s, zero)"),
        "x",
    ),
    "sequence_read_twice": (
        "sink_sequence_at",
        model(f"s = {BOTH_SEQUENCES} p = SequenceAt(s, zero) q = SequenceAt(s, one) y = Sub(p, q)"),
        "Sub({0}.0, {0}.1)".format("If(flag, {x; z}, {z; x})"),
    ),
    "position_computed_after_the_if": (
        "sink_sequence_at",
        model(f"s = {BOTH_SEQUENCES} at = Add(zero, one) y = SequenceAt(s, at)"),
        "If(flag, {x; z}, {z; x}).1",
    ),
    "constant_trip_count": (
        "unroll_loop",
        model(loop("one, yes", "w = Sin(v)")),
        "Loop(1, True, x, {True; Sin($2)})",
    ),
}


@pytest.mark.parametrize("rule, before, after", FIRINGS.values(), ids=FIRINGS)
def test_fires(rule, before, after, rules, expect):
    assert rule in rules(before)
    expect(before, after)


@pytest.mark.parametrize("rule, before, after", NEAR_MISSES.values(), ids=NEAR_MISSES)
def test_does_not_fire(rule, before, after, rules, expect):
    assert rule not in rules(before)
    expect(before, after)


def test_each_call_binds_its_own_graphs(rules, expect):
    """They capture from the caller, which ONNX Runtime cannot follow."""
    call = """local.Pick <first = a () => (float[?] t) {{ t = {} }},
                          second = b () => (float[?] t) {{ t = Identity(z) }}> (flag)"""
    before = model(f"c = {call.format('Neg(x)')} y = {call.format('Abs(c)')}", PICK)
    assert rules(before).count("bind_graph_attribute") == 4
    expect(
        before,
        "If(flag, {Abs(If(flag, {Neg(x)}, {z}))}, {z})",
        lambda feeds: {"y": np.abs(feeds["x"]) if feeds["flag"] else feeds["z"]},
    )


@pytest.mark.parametrize("fault", ["t = Reshape(three, square)", "t = local.Unheard(x)"])
def test_a_dead_branch_is_not_checked(fault, expect):
    before = model(f"y = {choice('no', fault, 't = Neg(x)')}")
    expect(before, "Neg(x)", lambda feeds: {"y": -feeds["x"]})


@pytest.mark.parametrize(
    "condition, reads",
    [("n = Size(x) c = Less(n, k)", 0), ("c = Not(flag)", 0), ("c = Less(x, z)", 1)],
)
def test_only_a_condition_on_data_is_read_back(condition, reads, explain):
    report = explain(model(f"{condition} y = {choice('c', 't = Abs(x)', 't = Neg(z)')}"))
    assert sum("bind" in step for step in json.loads(report.stdout)["control_flow"]) == reads


def test_a_body_fuses_and_copies_nothing(explain):
    report = explain(model(loop('k, ""', "s = Sin(v) t = Mul(s, z) w = Relu(t)")))
    kernels = json.loads(report.stdout)["kernels"]
    assert [one["operators"] for one in kernels if one["runs"]] == [["Sin", "Mul", "Relu"]]


def sparse_model(indices, as_constant=False):
    proto = model("")
    values = numpy_helper.from_array(np.float32([5, 7]), "w")
    sparse = helper.make_sparse_tensor(values, numpy_helper.from_array(np.array(indices)), [2, 3])
    if as_constant:
        proto.graph.node.append(helper.make_node("Constant", [], ["w"], sparse_value=sparse))
    else:
        proto.graph.sparse_initializer.append(sparse)
    proto.graph.node.append(helper.make_node("Identity", ["w"], ["y"]))
    proto.graph.output[0].type.tensor_type.shape.dim.add()
    return proto


@pytest.mark.parametrize("as_constant", [False, True])
@pytest.mark.parametrize("indices", [[1, 5], [[0, 1], [1, 2]]])
def test_sparse_tensors_become_dense(indices, as_constant, rules, expect):
    dense = np.float32([[0, 5, 0], [0, 0, 7]])
    before = sparse_model(indices, as_constant)
    assert "densify_sparse" in rules(before)
    expect(before, str(dense.tolist()), lambda _: {"y": dense})


def test_dense_tensors_are_left_alone(rules):
    assert "densify_sparse" not in rules(model("y = Identity(three)"))


def doubling(levels):
    calls = "F{0} (v) => (r) {{ t = local.F{1}(v) r = local.F{1}(t) }}"
    last = f"F{levels} (v) => (r) {{ r = Neg(v) }}"
    return model("y = local.F0(x)", *(calls.format(k, k + 1) for k in range(levels)), last)


def doubling_graphs(levels):
    """Each function passes on a graph that holds two copies of the one that it was given."""
    uses = "t = If(c) <then_branch: graph = @g, else_branch: graph = @g>"
    passes = "F{0} <g> (c) => (r) {{ r = local.F{1} <g = a () => (float[?] t) {{ {2} }}> (c) }}"
    return model(
        "y = local.F0 <g = a () => (float[?] t) { t = Neg(x) }> (flag)",
        *(passes.format(k, k + 1, uses) for k in range(levels)),
        f"F{levels} <g> (c) => (t) {{ {uses} }}",
    )


REFUSALS = {
    "recursive: local.F -> local.G -> local.F": model(
        "y = local.F(x)",
        "F (v) => (r) { r = local.G(v) }",
        f"G (v) => (r) {{ r = {choice('v', 't = local.F(v)', 't = Neg(v)')} }}",
    ),
    "function 'local.F63'": doubling(79),
    "inline to more than": doubling_graphs(40),
    "no attribute 'slant'": model("y = local.Leak <slant = 1.0> (x)", LEAK),
    "2 inputs and 1 outputs": model("y = local.Leak(x, z)", LEAK),
    "defined twice": model("y = local.Leak(x)", LEAK, LEAK),
    "gives 'z'": model("y = local.F(x)", "F (v) => (r) { r = Add(v, z) }"),
    "node 'call/inner'": model(
        "[call] y = local.F(x, flag)", "F (v, w) => (r) { [inner] r = Add(v, w) }"
    ),
    "local.Unheard (1 node": model("y = local.F(x)", "F (v) => (r) { r = local.Unheard(v) }"),
    "(Unheard, opset": model(f"y = {choice('flag', 't = local.Unheard(x)', 't = Neg(x)')}"),
    "ranks are fixed": model(f"y = {choice('flag', 't = Flatten(x)', 't = Neg(x)')}"),
    "cast one of them": model(f"y = {choice('flag', 't = Shape(x)', 't = Neg(x)')}"),
    "its condition is float32[N]": model(f"y = {choice('x', 't = Abs(x)', 't = Neg(x)')}"),
    "needs 0 and 2": model(f"y, more = {choice('flag', 't = Abs(x)', 't = Neg(x)')}"),
    "do not fit": model(
        f"y = {choice('flag', 't = Reshape(three, square)', 't = Reshape(three, square)')}"
    ),
    "never ends": model(loop('"", yes', "w = Neg(v)")),
    "before an iteration": model(loop("k, yes", "w = Flatten(v)")),
    "changes its length": model("""s = SequenceEmpty()
        t = Loop(k, "", s) <body = b (int64 i, bool c, seq(float[N]) v)
            => (bool d, seq(float[N]) w) { d = Identity(c) w = SequenceInsert(v, x) }>
        y = ConcatFromSequence <axis = 0> (t)"""),
    "of the same length": model(f"s = {UNEVEN_SEQUENCES} y = ConcatFromSequence <axis = 0> (s)"),
    "position 1 is outside": model("s = SequenceConstruct(x) y = SequenceAt(s, one)"),
    "position is not known": model("s = SequenceConstruct(x, three) y = SequenceAt(s, k)"),
    "one element type": model("s = SequenceConstruct(x, k) y = SequenceAt(s, zero)"),
    "a sequence of N tensors": model("s = SplitToSequence(x) y = SequenceAt(s, zero)"),
    "it is a sequence": model("y = SequenceConstruct(x)"),
    "'s' is a sequence": model("s = SequenceConstruct(x) y = Relu(s)"),
    "does not come after": sparse_model([5, 1]),
    "value 1 does not come after": sparse_model([[0, 1], [0, 1]]),
    "index 6 of its value 1": sparse_model([1, 6]),
    "index 3 of its value 0": sparse_model([[0, 3], [1, 2]]),
    "indices are int64[2, 1]": sparse_model([[1], [5]]),
}


@pytest.mark.parametrize("cause, proto", REFUSALS.items(), ids=REFUSALS)
def test_refuses(cause, proto, explain):
    result = explain(proto)
    assert result.returncode == 1
    assert cause in result.stderr and "remedy: " in result.stderr
