"""Operands that several operators need."""

import numpy as np

from builder import TRIALS, in_trials, require


def axis_of(g, rank):
    require(rank > 0)
    return g.randrange(-rank, rank)


def axes_of(g, rank, least=1):
    """Distinct, in any order, and some of them negative."""
    require(rank >= least)
    return [axis - g.choice([0, rank]) for axis in g.sample(range(rank), g.randint(least, rank))]


def broadcastable(g, shape):
    """A shape that broadcasts to `shape`, in places only at some sizes."""

    def extent(full):
        sometimes = tuple(g.choice([1, n]) for n in full)
        return g.choices([full, in_trials(1), sometimes], [6, 3, 1])[0]

    return [extent(full) for full in shape[g.choice([0, 0, g.randint(0, len(shape))]) :]]


def partner(g, x, dtype=None, where=lambda value: True, **bounds):
    """An old or a new value that broadcasts with `x`."""
    dtype = dtype or x.dtype

    def suits(other):
        pairs = zip(reversed(x.shape), reversed(other.shape), strict=False)
        fits = all(a == b or in_trials(1) in (a, b) for a, b in pairs)
        return fits and other.dtype == dtype and where(other) and (other is not x or g.chance(0.2))

    old = [value for value in g.operands if suits(value)]
    if old and g.chance(0.7):
        return g.choice(old[-g.randint(1, len(old)) :])
    return g.parameter([] if g.chance(0.2) else broadcastable(g, x.shape), dtype, **bounds)


def read_extent(g, x, axis):
    """An int64[1], as each exporter spells it."""
    axis %= x.rank
    spelling = g.randrange(3)
    if spelling == 0:
        return g.node("Shape", x, start=axis, end=axis + 1)
    if spelling == 1:
        return g.node("Slice", g.node("Shape", x), g.integers([axis]), g.integers([axis + 1]))
    scalar = g.node("Gather", g.node("Shape", x), g.integers(axis))
    return g.node("Unsqueeze", scalar, g.integers([0]))


def small_count(g):
    """An int64[1] of at least 0 that is known only at run time."""
    with g.aside():
        if g.chance(0.2):
            return g.input_of([np.array([g.randint(0, 3)]) for _ in TRIALS])
        x = g.pick(ranks=range(1, 6))
        extent = read_extent(g, x, axis_of(g, x.rank))
        operator = g.choice(["Div", "Mod", "Min", "Add", "Mul"])
        return g.node(operator, extent, g.integers([g.randint(1, 4)]))


def integer_list(g, entries):
    """Each entry is a number or an int64[1]."""
    if all(isinstance(entry, int) for entry in entries):
        return g.integers(entries)
    with g.aside():
        parts = [g.integers([entry]) if isinstance(entry, int) else entry for entry in entries]
        return g.node("Concat", *parts, axis=0)


def count_or(g, number):
    return small_count(g) if g.chance(0.2) else number
