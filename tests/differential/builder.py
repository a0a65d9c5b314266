"""Grows a graph one node at a time, and evaluates each node at once, at several shapes.

So nothing here infers shapes. A symbolic extent is just a tuple of its values in the trials, and a
node is valid if the oracle can run it in all of them.
"""

from __future__ import annotations

import contextlib
import dataclasses
import itertools
import math
import random

import numpy as np
import onnx

from oracle import InvalidError, evaluate

# Moderate and long extents, which every node must accept; then extents of 1, and some of 0.
TRIALS = range(4)
EDGE_TRIALS = (2, 3)

MAX_ELEMENTS = 12_000
MAX_MAGNITUDE = 256


@dataclasses.dataclass(eq=False)
class Value:
    name: str
    arrays: list[np.ndarray]  # By trial.
    exact: bool = True  # Nothing was rounded, so every engine must agree to the bit.
    scale: float = 1  # The largest magnitude on the way here, which bounds rounding errors.

    @property
    def dtype(self):
        return self.arrays[0].dtype

    @property
    def rank(self):
        return self.arrays[0].ndim

    @property
    def shape(self):
        return list(zip(*(array.shape for array in self.arrays), strict=True))

    def everywhere(self, holds):
        return all(np.all(holds(array)) for array in self.arrays)


def in_trials(extent):
    return (extent,) * len(TRIALS) if isinstance(extent, int) else tuple(extent)


def fixed(extent):
    """The extent's value if that is the same in every trial, and otherwise None."""
    return extent[0] if len(set(extent)) == 1 else None


def require(condition):
    """`condition` is one truth, or one for each trial."""
    if not isinstance(condition, list):
        condition = [condition]
    for trial, holds in enumerate(condition):
        if not holds:
            raise InvalidError(trial)


def require_not_empty(*values):
    require([all(value.arrays[trial].size for value in values) for trial in TRIALS])


def has_few_bits(array):
    """Whether sums of such numbers are exact in any order."""
    unit, most = (2**-3, 64) if array.dtype == np.float16 else (2**-8, MAX_MAGNITUDE)
    return array.dtype.kind != "f" or bool(np.all((array % unit == 0) & (abs(array) <= most)))


def magnitude(array):
    return float(abs(array.astype(np.float64)).max(initial=0))


def names_read(node):
    """With the outer values that its subgraphs read."""
    names = set(node.input) - {""}
    for graph in (attribute.g for attribute in node.attribute):
        inner = {x.name for x in graph.input}.union(*(step.output for step in graph.node))
        names |= set().union(*map(names_read, graph.node)) - inner
    return names


class Builder(random.Random):
    def __init__(self, seed):
        super().__init__(seed)
        self.numbers = np.random.default_rng(seed)
        self.opset = self.choice([18, 20, 22, 24])
        self.serial_numbers = itertools.count()
        self.values = {}
        self.inputs = {}  # The shape that each is declared with.
        self.constants = set()
        self.nodes = []
        self.operands = []  # What later nodes may take.
        self.symbols = {}
        for name in "NHW":
            longest = 3 if name == "N" else 37
            extent = (self.randint(2, 6), self.randint(2, longest), 1, self.choice([0, 0, 2]))
            self.symbols[name] = extent

    def chance(self, probability):
        return self.random() < probability

    # Shapes and data

    def extent(self):
        if self.chance(0.55):
            return self.choice(list(self.symbols.values()))
        return in_trials(self.choice([1, 1, 2, 2, 3, 4, 4, 5, 8, 9, 17]))

    def data(self, shape, dtype, least=-2, most=2):
        """Whole numbers, or quarters for floats."""
        kind = np.dtype(dtype).kind
        if kind == "b":
            return np.asarray(self.numbers.random(shape) < 0.5)
        if kind == "f":
            return np.asarray(self.numbers.integers(4 * least, 4 * most + 1, shape) / 4, dtype)
        least = max(least, 0) if kind == "u" else least
        return np.asarray(self.numbers.integers(3 * least, 3 * most + 1, shape), dtype)

    # Leaves

    def constant(self, array, dtype=None):
        value = self._add(self.new_name("c"), [np.asarray(array, dtype)] * len(TRIALS))
        self.constants.add(value.name)
        return value

    def integers(self, numbers):
        return self.constant(numbers, np.int64)

    def input_of(self, arrays):
        value = self._add(self.new_name("x"), arrays)
        self.inputs[value.name] = [self._declare(extent) for extent in value.shape]
        return value

    def input(self, shape, dtype=np.float32, **bounds):
        shapes = [[in_trials(extent)[trial] for extent in shape] for trial in TRIALS]
        require(all(math.prod(extents) <= MAX_ELEMENTS for extents in shapes))
        value = self.input_of([self.data(extents, dtype, **bounds) for extents in shapes])
        self.operands.append(value)
        return value

    def parameter(self, shape, dtype=np.float32, **bounds):
        """Usually a constant, if its shape allows."""
        extents = [fixed(in_trials(extent)) for extent in shape]
        if None in extents or self.chance(0.15):
            return self.input(shape, dtype, **bounds)
        return self.constant(self.data(extents, dtype, **bounds))

    def _declare(self, extent):
        if fixed(extent) is not None:
            return extent[0]
        names = [name for name, values in self.symbols.items() if values == extent]
        # An unnamed extent makes the compiler ask at run time what a shared name would tell it.
        return names[0] if names and self.chance(0.8) else None

    def stand_in(self, arrays, exact=True):
        """An input of a subgraph."""
        return self._add(self.new_name("b"), arrays, exact)

    def new_name(self, prefix):
        return f"{prefix}{next(self.serial_numbers)}"

    def _add(self, name, arrays, exact=True, scale=1):
        self.values[name] = Value(name, arrays, exact, max(scale, *map(magnitude, arrays)))
        return self.values[name]

    # Nodes

    def pick(self, kinds="fiub", where=lambda value: True, ranks=range(6)):
        """Favours recent values, which makes chains, but takes older ones too."""
        suitable = [v for v in self.operands if v.dtype.kind in kinds and v.rank in ranks]
        suitable = [value for value in suitable if where(value)]
        require(bool(suitable))
        return suitable[-1] if self.chance(0.82) else self.choice(suitable)

    def node(self, op, *operands, **options):
        (value,) = self.node_with_outputs(1, op, *operands, **options)
        return value

    def node_with_outputs(
        self,
        count,
        op,
        *operands,
        rounds=False,
        oracle=None,
        captured=(),
        sources=(),
        after=(),
        **attributes,
    ):
        """Adds a node, and the nodes that it comes `after`, whose results are not tensors.

        `rounds` says that the operator may round even numbers of few bits. `captured` values are
        read by its subgraphs or by those nodes. `sources` are its subgraphs' results.
        """
        names = [self.new_name("v") for _ in range(count)]
        domain, _, op = op.rpartition(".")
        inputs = [x.name if x else "" for x in operands]
        nodes = [
            *after,
            onnx.helper.make_node(op, inputs, names, domain=domain or None, **attributes),
        ]
        used = [x for x in (*operands, *captured) if isinstance(x, Value)]
        run = oracle or evaluate(nodes, {x.name: x.arrays for x in used}, self.opset)
        results = zip(*map(run, TRIALS), strict=True)
        outputs = [
            self._result(name, list(arrays), [*used, *sources], rounds)
            for name, arrays in zip(names, results, strict=True)
        ]
        self.nodes += nodes
        self.operands += outputs
        return outputs

    def _result(self, name, arrays, operands, rounds):
        is_float = arrays[0].dtype.kind == "f"
        require([x.size <= MAX_ELEMENTS and x.ndim == arrays[0].ndim <= 6 for x in arrays])
        # Engines differ over NaN, and large numbers would hide small errors.
        require([magnitude(x) <= (MAX_MAGNITUDE if is_float else 2**20) for x in arrays])
        exact = not is_float or (
            not rounds and all(x.exact for x in operands) and all(map(has_few_bits, arrays))
        )
        require(exact or arrays[0].dtype != np.float16)
        scale = max((x.scale for x in operands if not x.exact or is_float), default=1)
        return self._add(name, arrays, exact, 1 if exact else min(scale, MAX_MAGNITUDE))

    @contextlib.contextmanager
    def aside(self):
        """What is made inside serves one purpose, and is not offered to later nodes."""
        count = len(self.operands)
        yield
        del self.operands[count:]

    def attempt(self, grow):
        """Says whether `grow` gave valid nodes, and takes them back if not."""
        node_count, operands = len(self.nodes), list(self.operands)
        try:
            grow(self)
        except InvalidError as error:
            del self.nodes[node_count:]
            self.operands = operands
            # Some operators never take an empty or a tiny tensor. They get their turn too.
            if error.trial in EDGE_TRIALS and self.chance(0.2):
                self._give_up(error.trial)
            return False
        return True

    def _give_up(self, trial):
        """Makes it repeat the first."""
        for value in self.values.values():
            value.arrays[trial] = value.arrays[0]
        for name, extent in self.symbols.items():
            self.symbols[name] = tuple(extent[0 if k == trial else k] for k in TRIALS)
