"""Fluorite as an `onnx.backend.base.Backend`. Unlike the rest of the package, this needs `onnx`.

A compiled library takes tensors of fixed ranks. ONNX allows more, so this module compiles a model
again for each rank, sequence length or absent optional that it is given, and for each value of an
input that the compiler needs as a constant.
"""

from __future__ import annotations

from collections.abc import Hashable, Mapping, Sequence
from typing import Any

import numpy as np
import onnx
from onnx.backend import base
from onnx.numpy_helper import to_array

import fluorite
from fluorite._constants import inputs_to_fix
from fluorite._flattening import FlatModel, form_of, is_plain

__all__ = [
    "Backend",
    "BackendRep",
    "is_compatible",
    "prepare",
    "run_model",
    "run_node",
    "supports_device",
]

_TARGETS = {"CPU": "host", "CUDA": "cuda", "CUDA:0": "cuda"}


class BackendRep(base.BackendRep):
    """A prepared model. `fixed_inputs` names those for whose every value it is compiled anew."""

    def __init__(self, model: onnx.ModelProto, target: str, threads: int | None) -> None:
        self.fixed_inputs: frozenset[str] = frozenset()
        self._model = model
        self._compile = lambda flat: fluorite.compile(flat, target, threads=threads)
        self._variants: dict[Hashable, FlatModel] = {}
        self._outputs = base.namedtupledict("Outputs", [y.name for y in model.graph.output])
        if all(map(is_plain, model.graph.input)):
            try:
                self._variant({})
            except fluorite.Error as error:
                self._fix_more_inputs(error)

    def run(self, inputs: Any, **kwargs: Any) -> tuple[Any, ...]:
        """Takes a mapping, or a list in the graph's order. A sequence is a list; None is absent."""
        feeds = self._by_name(inputs)
        while True:
            try:
                variant = self._variant(feeds)
            except fluorite.Error as error:
                self._fix_more_inputs(error)
            else:
                return self._outputs(*variant.run(feeds))

    def _by_name(self, inputs: Any) -> dict[str, Any]:
        if isinstance(inputs, Mapping):
            return dict(inputs)
        graph = self._model.graph
        values = [inputs] if isinstance(inputs, np.ndarray) else list(inputs)
        names = [x.name for x in graph.input]
        defaults = {tensor.name for tensor in graph.initializer}
        required = [name for name in names if name not in defaults]
        if len(values) not in (len(names), len(required)):
            raise fluorite.Error(f"the model takes the inputs {required}, but got {len(values)}")
        return dict(zip(names if len(values) == len(names) else required, values, strict=True))

    def _variant(self, feeds: Mapping[str, Any]) -> FlatModel:
        defaults = {x.name: x for x in self._model.graph.initializer}
        fixed = {
            name: np.asarray(feeds[name]) if name in feeds else to_array(defaults[name])
            for name in sorted(self.fixed_inputs & {*feeds, *defaults})
        }
        key = (
            tuple(form_of(feeds.get(x.name)) for x in self._model.graph.input if not is_plain(x)),
            tuple((name, x.dtype, x.shape, x.tobytes()) for name, x in fixed.items()),
        )
        if key not in self._variants:
            self._variants[key] = FlatModel(self._model, feeds, fixed, self._compile)
        return self._variants[key]

    def _fix_more_inputs(self, error: fluorite.Error) -> None:
        more = inputs_to_fix(self._model.graph, str(error), self.fixed_inputs)
        if not more:
            raise error
        self.fixed_inputs |= more


class Backend(base.Backend):
    """The devices are "CPU" and "CUDA"."""

    @classmethod
    def prepare(cls, model: onnx.ModelProto, device: str = "CPU", **kwargs: Any) -> BackendRep:
        """Compiles the model, unless that must wait for its inputs. Takes `threads`."""
        if device not in _TARGETS:
            raise fluorite.Error(f"the device '{device}' is not one of {', '.join(_TARGETS)}")
        return BackendRep(model, _TARGETS[device], kwargs.get("threads"))

    @classmethod
    def run_node(
        cls,
        node: onnx.NodeProto,
        inputs: Any,
        device: str = "CPU",
        outputs_info: Sequence[tuple[np.dtype[Any], tuple[int, ...]]] | None = None,
        **kwargs: Any,
    ) -> tuple[Any, ...]:
        """Runs one node on tensors, in the opset `opset_version` or else the newest."""
        feeds = dict(zip(filter(None, node.input), map(np.asarray, inputs), strict=True))
        declared = [
            onnx.helper.make_tensor_value_info(
                name, onnx.helper.np_dtype_to_tensor_dtype(x.dtype), x.shape
            )
            for name, x in feeds.items()
        ]
        outputs = [onnx.ValueInfoProto(name=name) for name in node.output if name]
        newest = 1 if node.domain else onnx.defs.onnx_opset_version()
        model = onnx.helper.make_model(
            onnx.helper.make_graph([node], "node", declared, outputs),
            opset_imports=[
                onnx.helper.make_opsetid(node.domain, kwargs.get("opset_version", newest))
            ],
        )
        return cls.prepare(model, device, **kwargs).run(feeds)

    @classmethod
    def supports_device(cls, device: str) -> bool:
        """Whether a model compiled for it loads on this machine."""
        probe = onnx.helper.make_node("Identity", ["x"], ["y"])
        try:
            cls.run_node(probe, [np.zeros(1, np.float32)], device)
        except fluorite.Error:
            return False
        return True


is_compatible = Backend.is_compatible
prepare = Backend.prepare
run_model = Backend.run_model
run_node = Backend.run_node
supports_device = Backend.supports_device
