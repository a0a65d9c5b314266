"""If and Loop at run time, on both targets, against ONNX Runtime.

Compiling is the cost, so each model holds several constructs and runs on many inputs.
"""

import itertools

import numpy as np
import pytest

import fluorite

ON_BOTH = pytest.mark.parametrize("target", ["host", "cuda"])


def numbers(*shape, seed=0):
    """Small integers, so that sums and products are exact."""
    return np.random.default_rng(seed).integers(-3, 4, shape).astype(np.float32)


@pytest.fixture
def build(parse, open_in_ort, request, target):
    """Compiles a graph's text. `check` runs it beside ONNX Runtime, and so does its export."""
    if target == "cuda":
        request.getfixturevalue("driver")

    class Built:
        def __init__(self, text):
            self.run = fluorite.compile(parse(text), target=target).run
            self.reference = open_in_ort(parse(text))
            self.exported = open_in_ort(request.getfixturevalue("simplify")(text))

        def check(self, **feeds):
            feeds = {name: np.asarray(value) for name, value in feeds.items()}
            expected = self.reference(feeds)
            for actual in (self.run(feeds), self.exported(feeds)):
                for name, wanted in expected.items():
                    # With no iterations, ONNX Runtime has only the body's declared shapes.
                    if wanted.ndim > 0 and len(wanted) == 0 == len(actual[name]):
                        continue
                    np.testing.assert_array_equal(
                        actual[name], wanted, f"{name}: {feeds}", strict=True
                    )

        def refuses(self, message, **feeds):
            with pytest.raises(fluorite.Error, match=message):
                self.run({name: np.asarray(value) for name, value in feeds.items()})

    return Built


@ON_BOTH
def test_branches_on_shapes_and_inputs(build):
    model = build("""g (float[N, M] x, bool flag) => (float[?, ?] y, float[?] z, float[?, ?] w)
        <int64 two = {2}, int64 first = {0}, int64[2] pairs = {-1, 2}> {
        shape = Shape(x)
        n = Gather(shape, first)
        long = Greater(n, two)
        y, target = If(long) <
            then_branch = a () => (float[?, ?] t, int64[2] s) {
                [fold] r = Reshape(x, pairs)
                t = Relu(r)
                s = Identity(pairs)
            },
            else_branch = b () => (float[?, ?] t, int64[2] s) {
                t = If(flag) <
                    then_branch = c () => (float[?, ?] u) { u = Transpose(x) },
                    else_branch = d () => (float[?, ?] u) { u = Identity(x) }>
                s = Identity(shape)
            }>
        w = Reshape(x, target)
        z = If(flag) <
            then_branch = e () => (float[?] u) { u = Constant <value = float[3] {1, 2, 3}> () },
            else_branch = f () => (float[?] u) {
                [pick] row = Gather(x, two)
                u = Neg(row)
            }>
    }""")
    for n, m, flag in [(4, 3, True), (3, 2, False), (1, 3, True), (2, 5, True), (6, 1, False)]:
        model.check(x=numbers(n, m), flag=flag)
    model.refuses("'fold'", x=numbers(3, 3), flag=True)
    model.refuses("'pick'", x=numbers(2, 3), flag=False)
    model.check(x=numbers(2, 3), flag=True)


@ON_BOTH
def test_branches_on_data(build):
    model = build("""g (float[N] x, float[N] v)
        => (float[?] y, float[N] same, float[?] cut, float[N] safe)
        <float zero = {0}, float hundred = {100}, int64[1] start = {0}, int64[2] five = {5, 1},
         float[3] three = {1, 2, 3}> {
        total = ReduceSum <keepdims = 0> (x)
        positive = Greater(total, zero)
        doubled, same, cut = If(positive) <
            then_branch = a () => (float[?] t, float[N] u, float[?] c) {
                t = Concat <axis = 0> (x, v)
                u = Mul(x, v)
                most = ReduceMax(v)
                end = Cast <to = 7> (most)
                c = Slice(x, start, end)
            },
            else_branch = b () => (float[?] t, float[N] u, float[?] c) {
                t = Neg(x)
                u = Identity(t)
                c = Identity(v)
            }>
        y = Add(doubled, total)
        huge = Greater(total, hundred)
        [rare] safe = If(huge) <
            then_branch = c () => (float[?] t) { [broken] t = Reshape(three, five) },
            else_branch = d () => (float[N] t) { t = Abs(x) }>
    }""")
    for n, seed in itertools.product([1, 5, 40, 2], range(4)):
        model.check(x=numbers(n, seed=seed), v=numbers(n, seed=seed + 9))
    model.refuses("(?s)'rare'.*'broken'", x=np.float32([200]), v=np.float32([1]))
    model.check(x=numbers(3), v=numbers(3))


@ON_BOTH
def test_counted_loops(build):
    model = build("""g (float[T, 3] x, float[3] h0, float[3, 3] w, int64 count, bool go)
        => (float[3] h, float[?, 3] states, float[?, ?, 3] rows, float[3] a, float[3] b,
            int64[?] numbers, float[?, 3] prefix)
        <int64 first = {0}, int64[1] zero = {0}, int64[1] one = {1}, float five = {5}> {
        shape = Shape(x)
        steps = Gather(shape, first)
        h, states, rows = Loop(steps, "", h0) <
            body = step (int64 t, bool c, float[3] before)
                => (bool again, float[3] after, float[3] state, float[?, 3] row) {
                again = Identity(c)
                input = Gather(x, t)
                mixed = MatMul(before, w)
                sum = Add(mixed, input)
                after = Mod <fmod = 1> (sum, five)
                state = Identity(after)
                from = Unsqueeze(t, zero)
                to = Add(from, one)
                row = Slice(x, from, to)
            }>
        a, b, prefix, numbers = Loop(count, go, h0, h, x) <
            body = swap (int64[1] i, bool c, float[3] p, float[3] q, float[?, 3] unused)
                => (bool again, float[3] p2, float[3] q2, float[?, 3] head, int64 number) {
                again = Identity(c)
                p2 = Identity(q)
                q2 = Identity(p)
                head = Slice(x, zero, i)
                number = Squeeze(i, zero)
            }>
    }""")
    for steps, count, go in [
        (4, 3, True),
        (0, 2, True),
        (1, 0, True),
        (9, 4, False),
        (2, -5, True),
    ]:
        model.check(x=numbers(steps, 3), h0=numbers(3, seed=1), w=numbers(3, 3), count=count, go=go)


@ON_BOTH
def test_loops_that_data_ends(build):
    model = build("""g (float[N] x, float limit, int64 most, float[5] table)
        => (float[N] y, float[?, N] history, float[?] grown, int64 position, float[?] visited)
        <bool yes = {1}, float one = {1}, int64 step = {1}, int64 start = {0}> {
        top = ReduceMax <keepdims = 0> (x)
        below = Less(top, limit)
        y, grown, history = Loop("", below, x, x) <
            body = climb (int64 i, bool c, float[N] v, float[?] all)
                => (bool again, float[N] next, float[?] more, float[N] seen) {
                next = Add(v, one)
                highest = ReduceMax <keepdims = 0> (next)
                again = Less(highest, limit)
                more = Concat <axis = 0> (all, next)
                seen = Neg(v)
            }>
        position, visited = Loop(most, yes, start) <
            body = search (int64 i, bool c, int64 at) => (bool again, int64 next, float entry) {
                [look] entry = Gather(table, at)
                again = Less(entry, limit)
                next = Add(at, step)
            }>
    }""")
    table = np.float32([-9, 0, 3, 7, 50])
    for n, limit, most in [(3, 6, 2**63 - 1), (1, -8, 5), (7, 40, 3), (2, 4, 0), (20, 5, 1)]:
        model.check(x=numbers(n), limit=np.float32(limit), most=most, table=table)
    model.refuses("'look'.*\n.*index 5", x=numbers(2), limit=np.float32(51), most=9, table=table)
    model.check(x=numbers(2), limit=np.float32(5), most=9, table=table)


@ON_BOTH
def test_nesting(build):
    model = build("""g (float[N] x, int64 outer)
        => (float[N] y, float[?, N] partial, float[?, ?] cuts)
        <float zero = {0}, float one = {1}, int64[1] front = {0}, int64 three = {3}> {
        y, partial = Loop(outer, "", x) <
            body = rows (int64 i, bool c, float[N] v) => (bool again, float[N] next, float[N] out) {
                again = Identity(c)
                next = Loop(i, "", v) <
                    body = columns (int64 j, bool d, float[N] u) => (bool more, float[N] u2) {
                        more = Identity(d)
                        total = ReduceSum <keepdims = 0> (u)
                        positive = Greater(total, zero)
                        u2 = If(positive) <
                            then_branch = a () => (float[N] t) {
                                k = Cast <to = 1> (j)
                                t = Sub(v, k)
                            },
                            else_branch = b () => (float[N] t) { t = Add(u, one) }>
                    }>
                out = Mul(next, x)
            }>
        [ragged] cuts = Loop(outer, "") <
            body = cut (int64 i, bool c) => (bool again, float[?] piece) {
                again = Identity(c)
                thirds = Div(i, three)
                half = Div(thirds, three)
                from = Unsqueeze(half, front)
                to = Shape(x)
                piece = Slice(x, from, to)
            }>
    }""")
    for n, outer in [(3, 5), (1, 0), (8, 1), (2, 9)]:
        model.check(x=numbers(n, seed=outer), outer=outer)
    model.refuses("(?s)'ragged'.*was 4, but is 3 in iteration 9", x=numbers(4), outer=10)


@ON_BOTH
def test_sequences(build):
    model = build("""g (float[3, N] x, bool flag, int64 count)
        => (float[?] joined, float[N] chosen, float[?, N] picked, float[?, N] mapped,
            int64 length)
        <int64 three = {3}, int64 last = {-1}, int64[1] front = {0}> {
        rows = SplitToSequence <keepdims = 0> (x)
        empty = SequenceEmpty()
        heads = Loop(three, "", empty) <
            body = append (int64 i, bool c, seq(float[?]) list)
                => (bool again, seq(float[?]) longer) {
                again = Identity(c)
                row = SequenceAt(rows, i)
                end = Unsqueeze(i, front)
                head = Slice(row, front, end)
                longer = SequenceInsert(list, head)
            }>
        joined = ConcatFromSequence <axis = 0> (heads)
        length = SequenceLength(heads)
        either = If(flag) <
            then_branch = a () => (seq(float[N]) s) { s = SequenceErase(rows) },
            else_branch = b () => (seq(float[N]) s) { s = Identity(rows) }>
        chosen = SequenceAt(either, last)
        picked = Loop(count, "") <
            body = pick (int64 i, bool c) => (bool again, float[N] row) {
                again = Identity(c)
                row = SequenceAt(rows, i)
            }>
        sums = SequenceMap(rows, chosen) <
            body = add (float[N] p, float[N] q) => (float[N] sum) { sum = Add(p, q) }>
        mapped = ConcatFromSequence <axis = 0, new_axis = 1> (sums)
    }""")
    for n, flag, count in [(4, True, 3), (1, False, 2), (7, False, 0)]:
        model.check(x=numbers(3, n), flag=flag, count=count)
    model.refuses("index 3", x=numbers(3, 2), flag=True, count=4)


def test_a_loop_without_a_condition_input_ignores_its_bodys(parse):
    """So the specification says. ONNX Runtime stops."""
    model = fluorite.compile(
        parse("""g (float[N] x, int64 n) => (float[N] y) {
        y = Loop(n, "", x) <body = b (int64 i, bool c, float[N] v) => (bool no, float[N] w) {
            no = Constant <value = bool {0}> ()
            w = Neg(v)
        }>
    }""")
    )
    assert model.run({"x": np.float32([1]), "n": np.array(2)})["y"] == [1]
