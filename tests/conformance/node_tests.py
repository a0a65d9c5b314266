"""ONNX's own node tests, as the installed `onnx` package has them."""

from __future__ import annotations

import dataclasses
import functools
from pathlib import Path

import numpy as np
import onnx
from onnx import numpy_helper

FOLDER = Path(onnx.__file__).parent / "backend/test/data/node"

# Those of onnx.backend.test.runner.
RELATIVE_TOLERANCE, ABSOLUTE_TOLERANCE = 1e-3, 1e-7


@dataclasses.dataclass(frozen=True)
class NodeTest:
    name: str

    @functools.cached_property
    def model(self):
        return onnx.load(FOLDER / self.name / "model.onnx")

    @functools.cached_property
    def operators(self):
        """As `fluorite operators` spells them."""
        return {f"{node.domain}.{node.op_type}".lstrip(".") for node in nodes_of(self.model.graph)}

    @property
    def is_random(self):
        """Its recorded outputs are one draw, which no engine is asked to repeat."""
        return any(op == "Bernoulli" or op.startswith("Random") for op in self.operators)

    def data_sets(self):
        """Pairs of inputs and right outputs."""
        graph = self.model.graph
        for folder in sorted((FOLDER / self.name).glob("test_data_set_*")):
            yield tuple(
                [read_value(folder / f"{kind}_{k}.pb", x.type) for k, x in enumerate(values)]
                for kind, values in (("input", graph.input), ("output", graph.output))
            )


def nodes_of(graph):
    for node in graph.node:
        yield node
        for attribute in node.attribute:
            yield from nodes_of(attribute.g)


def all_tests():
    return [NodeTest(path.name) for path in sorted(FOLDER.iterdir())]


def read_value(path, declared):
    proto, convert = {
        "tensor_type": (onnx.TensorProto, numpy_helper.to_array),
        "sequence_type": (onnx.SequenceProto, numpy_helper.to_list),
        "optional_type": (onnx.OptionalProto, numpy_helper.to_optional),
    }[declared.WhichOneof("value")]
    return convert(proto.FromString(path.read_bytes()))


def difference(got, wanted, compares_values=True):
    """How a list of outputs, or one of them, is wrong. None if it is right."""
    if isinstance(wanted, list | tuple) and isinstance(got, list | tuple):
        if len(got) != len(wanted):
            return f"has {len(got)} values, not {len(wanted)}"
        faults = enumerate(
            difference(*pair, compares_values) for pair in zip(got, wanted, strict=True)
        )
        return next((f"[{k}] {fault}" for k, fault in faults if fault), None)
    if not isinstance(got, np.ndarray) or not isinstance(wanted, np.ndarray):
        return None if got is wanted else f"is {type(got).__name__}, not {type(wanted).__name__}"
    if (got.dtype, got.shape) != (wanted.dtype, wanted.shape):
        return f"is {got.dtype}{list(got.shape)}, not {wanted.dtype}{list(wanted.shape)}"
    if not compares_values:
        return None
    if got.dtype.kind in "biu":
        right = got == wanted
    else:
        reals = got.astype(np.float64), wanted.astype(np.float64)
        right = np.isclose(*reals, RELATIVE_TOLERANCE, ABSOLUTE_TOLERANCE, equal_nan=True)
    if np.all(right):
        return None
    at = tuple(np.argwhere(~right)[0].tolist())
    return f"at {list(at)} is {got[at]}, not {wanted[at]}; {np.sum(~right)} of {got.size} differ"
