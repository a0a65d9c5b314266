"""Operators whose positions or extents come from data, on both targets, against ONNX Runtime."""

import json
import subprocess
from math import erf

import numpy as np
import onnx.parser
import pytest

import fluorite

pytestmark = pytest.mark.parametrize("target", ["host", "cuda"])

RANDOM = np.random.default_rng(0)


def numbers(*shape, most=9):
    """Small integers, so that sums are exact and there are ties."""
    return RANDOM.integers(-most, most + 1, shape).astype(np.float32)


def positions(extent, *shape):
    return RANDOM.integers(-extent, extent, shape)


@pytest.fixture
def build(open_in_ort, request, target):
    """Compiles a graph's text. `check` runs it beside ONNX Runtime."""
    if target == "cuda":
        request.getfixturevalue("driver")

    class Built:
        def __init__(self, text):
            model = onnx.parser.parse_model('<ir_version: 9, opset_import: ["" : 20]>' + text)
            self.run = fluorite.compile(model, target=target).run
            self.reference = open_in_ort(model)

        def check(self, **feeds):
            feeds = {name: np.asarray(value) for name, value in feeds.items()}
            actual = self.run(feeds)
            for name, wanted in self.reference(feeds).items():
                np.testing.assert_array_equal(actual[name], wanted, name, strict=True)

    return Built


@pytest.fixture
def explain(parse, tmp_path):
    def explain(text, target):
        onnx.save(parse(text), tmp_path / "model.onnx")
        command = ["fluorite", "explain", tmp_path / "model.onnx", "--json", "--target", target]
        return json.loads(subprocess.check_output(command))

    return explain


def test_gathers_check_their_indices(build):
    model = build("""g (float[N, M] x, int64[K] rows, int32[N, K] columns, int64[K, 2] pairs)
        => (float[?, ?] a, float[?, ?] b, float[?] c) {
        [embed] picked = Gather(x, rows)
        a = Relu(picked)
        [across] b = GatherElements <axis = 1> (x, columns)
        [points] c = GatherND(x, pairs) }""")

    def feeds(n, m, k):
        return {
            "x": numbers(n, m),
            "rows": positions(n, k),
            "columns": positions(m, n, k).astype(np.int32),
            "pairs": np.stack([positions(n, k), positions(m, k)], 1),
        }

    for shape in [(1, 1, 1), (5, 37, 70), (3, 4, 0)]:
        model.check(**feeds(*shape))
    faults = [("rows", 5, "embed"), ("rows", 2**32, "embed"), ("rows", -(2**63), "embed")]
    for name, index, node in [*faults, ("columns", -38, "across"), ("pairs", 37, "points")]:
        bad = feeds(5, 37, 70)
        bad[name].flat[-1] = index
        with pytest.raises(fluorite.Error, match=rf"(?s)'{node}'.*index {index} is outside"):
            model.run(bad)
        model.check(**feeds(5, 37, 70))
    with pytest.raises(fluorite.Error, match="which is empty"):
        model.run(feeds(1, 4, 2) | {"x": numbers(0, 4), "columns": np.zeros((0, 2), np.int32)})


def test_scatters_apply_updates_in_order(build):
    model = build("""g (float[N, M] x, int64[K, M] at, float[K, M] u, int64[K, 1] rows)
        => (float[?, ?] last, float[?, ?] sums, int64[?, ?] most, float[?, ?] slices) {
        doubled = Add(x, x)
        last = ScatterElements(doubled, at, u)
        sums = ScatterND <reduction = "add"> (x, rows, u)
        whole = Cast <to = 7> (x)
        updates = Cast <to = 7> (u)
        most = ScatterElements <reduction = "max"> (whole, at, updates)
        replaced = ScatterND(x, rows, u)
        slices = Neg(replaced) }""")
    for n, m, k in [(1, 1, 1), (7, 35, 90), (40, 3, 5)]:
        model.check(
            x=numbers(n, m), at=positions(n, k, m), u=numbers(k, m), rows=positions(n, k, 1)
        )


def test_running_sums_of_any_length(build):
    model = build("""g (float[N, M] x) => (float[?, ?] along, float[?, ?] down)
        <int64 first = {0}, int64 last = {-1}> {
        along = CumSum <reverse = 1> (x, last)
        down = CumSum <exclusive = 1> (x, first) }""")
    for shape in [(1, 1), (0, 3), (3, 0), (19, 65), (2, 9000), (4200, 2)]:
        model.check(x=numbers(*shape))


def test_counted_outputs(build):
    model = build("""g (float[N, M] x, bool[M] keep)
        => (int64[2, ?] at, float[?] kept, float[?, ?] some) {
        at = NonZero(x)
        again = NonZero(x)
        pairs = Transpose(again)
        kept = GatherND(x, pairs)
        some = Compress <axis = 1> (x, keep) }""")
    for shape, most in [((1, 1), 1), ((4, 9), 0), ((0, 2), 1), ((70, 71), 1)]:
        model.check(x=numbers(*shape, most=most), keep=numbers(shape[1]) > 0)


def test_fixed_shape_that_fills_part_of_a_vector(build):
    model = build("""g (float[6] x, float[1] floor) => (int64[1, ?] at) {
        mask = Greater(x, floor)
        at = NonZero(mask) }""")
    model.check(x=np.float32([1, 2, 0, 3, -4, 5]), floor=np.float32([0]))


def test_top_k_is_stable(build):
    model = build("""g (float[N, M] x, int64[1] k) => (float[?, ?] values, int64[?, ?] at) {
        values, at = TopK(x, k) }""")
    for n, m, k in [(1, 1, 1), (3, 7, 2), (2, 64, 64), (3, 901, 33), (1, 700, 700), (2, 50, 0)]:
        model.check(x=numbers(n, m, most=40), k=[k])
    special = np.float32([[1, np.nan, -np.inf, np.inf]])
    assert model.run({"x": special, "k": np.array([4])})["at"].tolist() == [[1, 3, 0, 2]]
    with pytest.raises(fluorite.Error, match="K is 5, but its axis has 4"):
        model.run({"x": special, "k": np.array([5])})


def test_unique_in_order_of_appearance(build):
    model = build("""g (float[N, 2] x)
        => (float[?, 2] y, int64[?] first, int64[?] back, int64[?] counts) {
        y, first, back, counts = Unique <axis = 0, sorted = 0> (x) }""")
    for n in [1, 6, 150]:
        model.check(x=numbers(n, 2, most=3))


def test_suppression(build):
    model = build("""g (float[B, N, 4] boxes, float[B, C, N] scores, int64 most, float floor)
        => (int64[?, 3] picks) <float overlap = {0.3}> {
        picks = NonMaxSuppression(boxes, scores, most, overlap, floor) }""")
    for b, c, n, most, floor in [
        (1, 1, 1, 1, 0),
        (2, 3, 90, 2**63 - 1, 0.5),
        (1, 2, 40, 3, 0.1),
        (1, 2, 9, 0, 0),
        (2, 1, 9, 4, 2),
    ]:
        scores = RANDOM.random((b, c, n), np.float32)
        model.check(boxes=numbers(b, n, 4), scores=scores, most=most, floor=np.float32(floor))


def largest_gap(samples, distribution):
    """The Kolmogorov-Smirnov statistic, scaled so that 1.95 is passed once in a thousand."""
    ordered = np.sort(samples.ravel())
    steps = (np.arange(ordered.size) + 0.5) / ordered.size
    return abs(distribution(ordered) - steps).max() * ordered.size**0.5


def test_random_numbers(build):
    model = build("""g (float[N] x, float[1, 3] logits) => (float[?] u, float[?] a, float[?] b,
        int32[1, 9000] classes, float[?, 4] turns) <int64 three = {3}> {
        u = RandomUniformLike <low = -1.0, high = 3.0> (x)
        a = RandomNormalLike <mean = 1.0, scale = 2.0> (x)
        b = RandomNormalLike <mean = 1.0, scale = 2.0> (x)
        classes = Multinomial <sample_size = 9000> (logits)
        turns = Loop(three, "") <body = b (int64 i, bool go) => (bool on, float[4] drawn) {
            on = Identity(go)
            drawn = RandomUniform <shape = [4]> () }> }""")
    feeds = {"x": numbers(20_000), "logits": np.log(np.float32([[2, 5, 3]]))}
    first, second = model.run(feeds, seed=7), model.run(feeds)

    normal = np.vectorize(lambda x: (1 + erf((x - 1) / 2 / 2**0.5)) / 2)
    assert largest_gap(first["u"], lambda x: (x + 1) / 4) < 1.95
    assert largest_gap(first["a"], normal) < 1.95
    assert np.bincount(first["classes"][0]) / 9000 == pytest.approx([0.2, 0.5, 0.3], abs=0.02)
    assert np.unique(first["turns"]).size == 12
    others = [np.roll(first["a"], 1), first["b"], first["u"], second["a"]]
    others.append(model.run(feeds, seed=8)["a"])
    assert abs(np.corrcoef(first["a"], others)[0, 1:]).max() < 4 / 20_000**0.5

    for wanted, again in [(first, model.run(feeds, seed=7)), (second, model.run(feeds))]:
        np.testing.assert_equal(again, wanted)


MASKED = """g (float[N, M] x, float[N, M, 3] table, float[K] other) => (float[N, M] y)
    <float zero = {0}, int64[1] last = {-1}, int64 first = {0}> {
    mask = Greater(x, zero)
    found = NonZero(mask)
    at = Transpose(found)
    kept = GatherND(x, at)
    rows = GatherND(table, at)
    %s
    y = ScatterND(x, at, changed) }"""
LOOKUP = """column = Cast <to = 7> (kept)
    columns = Unsqueeze(column, last)
    picked = GatherElements <axis = 1> (rows, columns)
    changed = Squeeze(picked, last)"""


def test_masked_rows_need_no_count(build, explain, target):
    assert not any("bind" in step for step in explain(MASKED % LOOKUP, target)["control_flow"])
    model = build(MASKED % LOOKUP)
    for n, m in [(1, 1), (0, 2), (5, 19)]:
        # The rows that are left out hold indices that are out of range.
        model.check(x=numbers(n, m).clip(max=2), table=numbers(n, m, 3), other=numbers(1))
    with pytest.raises(fluorite.Error, match="index 3 is outside"):
        model.run({"x": np.float32([[3]]), "table": numbers(1, 1, 3), "other": numbers(1)})


@pytest.mark.parametrize(
    "nodes",
    [
        "changed = CumSum(kept, first)",
        "sum = ReduceSum(kept)  changed = Sub(kept, sum)",
        "size = Size(kept)  count = Cast <to = 1> (size)  changed = Mul(kept, count)",
        "changed = Identity(other)",
    ],
)
def test_masked_rows_that_depend_on_the_others_keep_their_count(explain, nodes, target):
    assert any("bind" in step for step in explain(MASKED % nodes, target)["control_flow"])
