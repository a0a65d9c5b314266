"""Seeded programs of nested branches and loops, against ONNX Runtime.

FLUORITE_CONTROL_SEEDS=N tries more of them.
"""

import os
import random

import numpy as np
import pytest

import fluorite

SEEDS = range(1, 1 + int(os.environ.get("FLUORITE_CONTROL_SEEDS", "2")))


class Writer:
    """Writes one scope. Its values are float vectors, small enough for every sum to be exact."""

    def __init__(self, rng, vectors, counts, depth):
        self.rng, self.vectors, self.counts, self.depth = rng, list(vectors), list(counts), depth
        self.lines = []

    def name(self):
        return f"v{self.rng.getrandbits(40):x}"

    def add(self, text):
        name = self.name()
        self.lines.append(f"{name} = {text}")
        return name

    def vector(self):
        return self.rng.choice(self.vectors[-4:] if self.rng.random() < 0.7 else self.vectors)

    def total(self):
        return self.add(f"ReduceSum <keepdims = 0> ({self.vector()})")

    def count(self):
        """From 0 to 3: an input or an iteration number, or else decided by a shape or by data."""
        source = self.rng.choice(
            [
                lambda: self.rng.choice(self.counts[-2:]),
                lambda: self.add(f"Size({self.vector()})"),
                lambda: self.add(f"Cast <to = 7> ({self.total()})"),
            ]
        )
        return self.add(f"Mod({source()}, four)")

    def condition(self):
        return self.add(f"Less({self.count()}, two)")

    def shift(self):
        moved = self.add(f"Add({self.vector()}, {self.total()})")
        return [self.add(f"Mod <fmod = 1> ({moved}, seven)")]

    def mix(self):
        vector = self.vector()
        return [self.add(f"Sub({self.add(f'Relu({vector})')}, {vector})")]

    def join(self):
        joined = self.add(f"Concat <axis = 0> ({self.vector()}, {self.vector()})")
        return [self.add(f"Slice({joined}, front, twenty)")]

    def cut(self):
        start = self.add(f"Unsqueeze({self.count()}, front)")
        return [self.add(f"Slice({self.vector()}, {start}, twenty)")]

    def step(self):
        kinds = [self.shift, self.mix, self.join, self.cut]
        self.vectors += self.rng.choice(kinds + [self.choose, self.repeat] * self.depth)()

    def inner(self, vectors=(), counts=()):
        inner = Writer(self.rng, [*self.vectors, *vectors], [*self.counts, *counts], self.depth - 1)
        for _ in range(self.rng.randint(0, 3)):
            inner.step()
        return inner

    def results(self, count):
        return [f"float[?] {self.add(f'Identity({self.vector()})')}" for _ in range(count)]

    def graph(self, inputs, outputs):
        return f"g ({', '.join(inputs)}) => ({', '.join(outputs)}) {{ {' '.join(self.lines)} }}"

    def choose(self):
        condition, names = self.condition(), [self.name(), self.name()]
        then, otherwise = (side.graph([], side.results(2)) for side in (self.inner(), self.inner()))
        branches = f"then_branch = {then}, else_branch = {otherwise}"
        self.lines.append(f"{', '.join(names)} = If({condition}) <{branches}>")
        return names

    def repeat(self):
        number, go, *carried = (self.name() for _ in range(4))
        operands = [self.count(), self.rng.choice(["yes", self.condition()])]
        operands += [self.vector(), self.vector()]
        inner = self.inner(carried, [number])
        again = inner.condition() if self.rng.random() < 0.5 else inner.add(f"Identity({go})")
        body = inner.graph(
            [f"int64 {number}", f"bool {go}", *(f"float[?] {name}" for name in carried)],
            [f"bool {again}", *inner.results(2), f"float {inner.total()}"],
        )
        names = [self.name() for _ in range(3)]
        self.lines.append(f"{', '.join(names)} = Loop({', '.join(operands)}) <body = {body}>")
        return names


def random_model(seed):
    writer = Writer(random.Random(seed), ["x", "z"], ["k"], depth=2)
    writer.vectors += writer.choose() if seed % 2 else writer.repeat()
    for _ in range(2):
        writer.step()
    outputs = ", ".join(writer.results(4))
    return f"""g (float[N] x, float[M] z, int64 k) => ({outputs})
        <bool yes = {{1}}, int64 two = {{2}}, int64 four = {{4}}, float seven = {{7}},
         int64[1] front = {{0}}, int64[1] twenty = {{20}}> {{ {" ".join(writer.lines)} }}"""


@pytest.mark.parametrize("target", ["host", "cuda"])
@pytest.mark.parametrize("seed", SEEDS)
def test_agrees_with_onnx_runtime(seed, target, parse, simplify, open_in_ort, request):
    if target == "cuda":
        request.getfixturevalue("driver")
    model = parse(random_model(seed))
    reference = open_in_ort(model)
    candidates = [fluorite.compile(model, target=target).run, open_in_ort(simplify(model))]
    rng = np.random.default_rng(seed)
    for _ in range(30):
        x, z = (rng.integers(-6, 7, rng.integers(0, 12)).astype(np.float32) for _ in range(2))
        feeds = {"x": x, "z": z, "k": np.array(rng.integers(0, 4))}
        expected = reference(feeds)
        for run in candidates:
            for name, actual in run(feeds).items():
                np.testing.assert_array_equal(actual, expected[name], str(feeds), strict=True)
