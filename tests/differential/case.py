"""A model with its inputs and right answers: how to make one, check it, and make it smaller."""

from __future__ import annotations

import dataclasses
import functools
import json
import multiprocessing
import re
import tempfile
from concurrent.futures.process import BrokenProcessPool, ProcessPoolExecutor

import numpy as np
import onnx

import fluorite
from builder import TRIALS, Builder, Value, fixed, names_read
from fluorite._command import run_command
from operators import OPERATORS
from oracle import model_of, open_session, tensor_info
from patterns import PATTERNS

# Of a value's scale. It allows for a few hundred roundings; a wrong index errs by far more.
TOLERANCE = 2e-5
PATTERN_WEIGHT = 2.5


@dataclasses.dataclass(frozen=True)
class Case:
    opset: int
    values: dict[str, Value]
    inputs: dict[str, list]  # The shape that each is declared with.
    constants: set[str]
    nodes: list[onnx.NodeProto]
    outputs: list[str]

    @classmethod
    def of(cls, g, outputs):
        return cls(g.opset, g.values, g.inputs, g.constants, g.nodes, outputs).pruned()

    def pruned(self):
        """Without whatever no output needs."""
        needed, nodes = set(self.outputs), []
        for node in reversed(self.nodes):
            if needed & set(node.output) - set(self.inputs):
                needed |= names_read(node)
                nodes.insert(0, node)
        made = {name for node in nodes for name in node.output}
        inputs = {name: shape for name, shape in self.inputs.items() if name in needed - made}
        return dataclasses.replace(
            self, inputs=inputs, constants=self.constants & needed, nodes=nodes
        )

    def model(self):
        def declare(name, shape):
            return tensor_info(name, self.values[name].dtype, shape)

        def initializer(name):
            array = self.values[name].arrays[0]
            element = onnx.helper.np_dtype_to_tensor_dtype(array.dtype)
            return onnx.helper.make_tensor(name, element, array.shape, array.flatten())

        inputs = [declare(name, shape) for name, shape in self.inputs.items()]
        outputs = [declare(name, [None] * self.values[name].rank) for name in self.outputs]
        constants = [initializer(name) for name in sorted(self.constants)]
        graph = onnx.helper.make_graph(self.nodes, "drawn", inputs, outputs, constants)
        return model_of(graph, self.opset)

    def arrays(self, names, trial):
        return {name: self.values[name].arrays[trial] for name in names}


def repertoire(g):
    """Often only a few kinds of step, which then meet each other again and again."""
    steps = [functools.partial(row.grow, op=op) for op, row in OPERATORS.items()] + PATTERNS
    weights = [row.weight for row in OPERATORS.values()] + [PATTERN_WEIGHT] * len(PATTERNS)
    return g.choices(steps, weights, k=g.choice([3, 5, 8, 100]))


def first_input(g):
    g.input([g.extent() for _ in range(g.choice([1, 2, 3, 3, 4, 4]))])


def draw(seed):
    g = Builder(seed)
    while not g.attempt(first_input):
        pass
    steps, size = repertoire(g), g.randint(5, 22)
    for _ in range(100):
        if len(g.nodes) < size:
            g.attempt(g.choice(steps))

    read = set().union(*map(names_read, g.nodes))
    outputs = [value.name for value in g.operands if value.name not in read or g.chance(0.05)]
    return Case.of(g, outputs)


@dataclasses.dataclass(frozen=True)
class Failure:
    kind: str  # Stays the same while the model shrinks.
    message: str
    trial: int = 0


def difference(value, trial, got):
    wanted = value.arrays[trial]
    if (got.dtype, got.shape) != (wanted.dtype, wanted.shape):
        return f"is {got.dtype}{list(got.shape)}, not {wanted.dtype}{list(wanted.shape)}"
    right = got == wanted if value.exact else abs(got - wanted) <= TOLERANCE * value.scale
    if np.all(right):
        return None
    at = tuple(np.argwhere(~right)[0].tolist())
    return f"{list(at)} is {got[at]}, not {wanted[at]}; {np.sum(~right)} of {got.size} differ"


def simplified(model):
    """A function that runs the result of `fluorite simplify` in ONNX Runtime."""
    with tempfile.TemporaryDirectory() as folder:
        source, result = f"{folder}/model.onnx", f"{folder}/simple.onnx"
        onnx.save(model, source)
        run_command("simplify", source, "-o", result)
        onnx.checker.check_model(result, full_check=True)
        session = open_session(onnx.load(result))
    names = [output.name for output in session.get_outputs()]
    return lambda feeds: dict(zip(names, session.run(names, feeds), strict=True))


def check(case, target):
    """The first way in which Fluorite goes wrong on the case, if it does."""
    # In a process of its own, since a kernel may crash it or leave the CUDA driver unusable.
    with ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as worker:
        try:
            return worker.submit(check_here, case, target).result()
        except BrokenProcessPool:
            return Failure("crash", "a run crashes", trial=1)


def check_here(case, target):
    trial = 0
    try:
        if target == "simplify":
            run = simplified(case.model())
        else:
            run = fluorite.compile(case.model(), target, threads=2).run
        for trial in TRIALS:
            for name, got in run(case.arrays(case.inputs, trial)).items():
                if text := difference(case.values[name], trial, got):
                    return Failure("wrong", f"{name} {text}", trial)
    except fluorite.Error as error:
        cause = str(error).rpartition("cause:")[2]
        return Failure(re.sub(r"[^A-Za-z]", "", cause)[:12], str(error), trial)
    except Exception as error:  # Those of ONNX's checker and ONNX Runtime share no other base.
        if target != "simplify":
            raise
        return Failure(type(error).__name__, str(error), trial)
    return None


def smaller_cases(case):
    """With one output, an earlier one, or an intermediate value made an input."""
    made = [name for node in case.nodes for name in node.output if name in case.values]
    if len(case.outputs) > 1:
        for name in case.outputs:
            yield dataclasses.replace(case, outputs=[name])
        for name in case.outputs:
            yield dataclasses.replace(case, outputs=[x for x in case.outputs if x != name])
    for name in reversed(made):
        if name not in case.outputs:
            shape = [fixed(extent) for extent in case.values[name].shape]
            yield dataclasses.replace(case, outputs=[name])
            yield dataclasses.replace(case, inputs={**case.inputs, name: shape})


def shrink(case, target, failure):
    """A case that fails in the same way, and no longer does if anything more is cut away."""
    for candidate in map(Case.pruned, smaller_cases(case)):
        if (len(candidate.nodes), len(candidate.outputs)) >= (len(case.nodes), len(case.outputs)):
            continue
        again = check(candidate, target)
        if again and again.kind == failure.kind:
            return shrink(candidate, target, again)
    return case, failure


def save(case, failure, stem):
    """Writes the two files that tests/cases/ takes."""

    def tensors(names):
        arrays = case.arrays(names, failure.trial).items()
        return {
            name: {"dtype": x.dtype.name, "shape": x.shape, "data": x.flatten().tolist()}
            for name, x in arrays
        }

    run = {"inputs": tensors(case.inputs), "outputs": tensors(case.outputs)}
    stem.with_suffix(".onnxtxt").write_text(onnx.printer.to_text(case.model()) + "\n")
    stem.with_suffix(".json").write_text(json.dumps({"runs": [run]}) + "\n")
