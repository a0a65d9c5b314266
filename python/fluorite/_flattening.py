"""Gives a model only tensors of known ranks as its inputs and outputs."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Mapping
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

import fluorite

Compile = Callable[[onnx.ModelProto], fluorite.Model]


def is_plain(value: onnx.ValueInfoProto) -> bool:
    """Whether the compiler takes it as an input."""
    return bool(value.type.tensor_type.HasField("shape"))


def form_of(value: Any) -> Hashable:
    """All that a FlatModel depends on, of an input that is not plain."""
    if isinstance(value, list):
        return tuple(map(form_of, value))
    return None if value is None else np.ndim(value)


class FlatModel:
    """A model compiled for inputs of the same form as `feeds`, with constants for `fixed`."""

    def __init__(
        self,
        model: onnx.ModelProto,
        feeds: Mapping[str, Any],
        fixed: Mapping[str, np.ndarray[Any, Any]],
        compile: Compile,
    ) -> None:
        self._flat = onnx.ModelProto()
        self._flat.CopyFrom(model)
        self._graph = self._flat.graph
        self._fixed = set(fixed)

        del self._graph.input[:], self._graph.node[:], self._graph.output[:]
        for declared in model.graph.input:
            if declared.name in fixed:
                self._add_constant(declared.name, fixed[declared.name])
            elif is_plain(declared):
                self._graph.input.append(declared)
            else:
                self._add_input(declared.name, declared.type, feeds.get(declared.name))
        self._graph.node.extend(model.graph.node)

        self._outputs = [self._split(y.name, y.type, compile) for y in model.graph.output]
        names = [name for y in self._outputs for name in ([y] if isinstance(y, str) else y or [])]
        self._compiled = compile(self._giving(names)) if names else None

    def run(self, feeds: Mapping[str, Any]) -> list[Any]:
        tensors: dict[str, Any] = {}
        for name, value in feeds.items():
            if isinstance(value, list):
                tensors |= {_part(name, k): tensor for k, tensor in enumerate(value)}
            elif value is not None and name not in self._fixed:
                tensors[name] = value
        results = self._compiled.run(tensors) if self._compiled else {}
        return [
            [results[name] for name in y] if isinstance(y, list) else y and results[y]
            for y in self._outputs
        ]

    def _add_node(self, op_type: str, inputs: list[str], output: str, **attributes: Any) -> str:
        self._graph.node.append(helper.make_node(op_type, inputs, [output], **attributes))
        return output

    def _add_constant(self, name: str, value: np.ndarray[Any, Any]) -> str:
        tensor = numpy_helper.from_array(value, name)
        default = next((x for x in self._graph.initializer if x.name == name), None)
        (default or self._graph.initializer.add()).CopyFrom(tensor)
        return name

    def _add_input(self, name: str, declared: onnx.TypeProto, value: Any) -> None:
        if declared.HasField("optional_type"):
            element = declared.optional_type.elem_type
            if value is None:
                self._add_node("Optional", [], name, type=element)
            else:  # To the compiler, an optional that is present is its element.
                self._add_input(name, element, value)
        elif value is None:
            raise fluorite.Error(f"input '{name}' is missing")
        elif declared.HasField("sequence_type"):
            parts = [_part(name, k) for k in range(len(value))]
            for part, tensor in zip(parts, value, strict=True):
                self._add_input(part, declared.sequence_type.elem_type, tensor)
            self._add_node("SequenceConstruct" if parts else "SequenceEmpty", parts, name)
        else:
            element_type, shape = declared.tensor_type.elem_type, [None] * np.ndim(value)
            self._graph.input.append(helper.make_tensor_value_info(name, element_type, shape))

    def _split(
        self, name: str, declared: onnx.TypeProto, compile: Compile
    ) -> str | list[str] | None:
        """The names of an output's tensors, in its form."""
        if declared.HasField("optional_type"):
            is_present = self._ask("OptionalHasElement", name, compile)
            return (
                self._split(name, declared.optional_type.elem_type, compile) if is_present else None
            )
        if not declared.HasField("sequence_type"):
            return name
        parts = []
        for k in range(self._ask("SequenceLength", name, compile)):
            position = self._add_constant(_part(name, f"position {k}"), np.array(k, np.int64))
            parts.append(self._add_node("SequenceAt", [name, position], _part(name, f"output {k}")))
        return parts

    def _ask(self, op_type: str, name: str, compile: Compile) -> int:
        """The compiler knows the answer, and tells it as the extent of an output."""
        answer = self._add_node(op_type, [name], _part(name, op_type))
        count = self._add_node("Cast", [answer], _part(answer, "count"), to=onnx.TensorProto.INT64)
        one = self._add_constant(_part(answer, "one"), np.ones(1, np.int64))
        shape = self._add_node("Reshape", [count, one], _part(answer, "shape"))
        probe = self._add_node("ConstantOfShape", [shape], _part(answer, "probe"))
        return int(compile(self._giving([probe])).outputs[0].shape[0])

    def _giving(self, names: list[str]) -> onnx.ModelProto:
        del self._graph.output[:]
        self._graph.output.extend(onnx.ValueInfoProto(name=name) for name in names)
        return self._flat


def _part(name: str, position: object) -> str:
    return f"{name}[{position}]"
