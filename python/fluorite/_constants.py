"""Finds the inputs of a model that would, as constants, get it past a refusal."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator

import onnx

# The compiler's refusals of what it could do with a constant all say one of these.
_NEEDS_A_CONSTANT = re.compile(r"compile time|\bconstants?\b|--dim")
# Axes, scales and switches are short. Anything longer is data.
_MOST_ELEMENTS = 64


def inputs_to_fix(graph: onnx.GraphProto, refusal: str, fixed: frozenset[str]) -> set[str]:
    """Those behind a value that the refusal names, or else behind its node, integers first."""
    subject, _, problem = refusal.partition("\n")
    if not _NEEDS_A_CONSTANT.search(problem):
        return set()
    # A node without a name goes by its first output: '#3 -> y'.
    node_names = [name.rpartition(" -> ")[2] for name in _quoted(subject)]
    short = {x.name: x for x in graph.input if _is_short(x) and x.name not in fixed}
    for names in (_quoted(problem), node_names):
        behind = _values_behind(graph, names) & short.keys()
        if behind:
            return {name for name in behind if _is_discrete(short[name])} or behind
    return set()


def _quoted(text: str) -> list[str]:
    return re.findall(r"(?<!\w)'([^'\n]+)'", text)


def _is_short(value: onnx.ValueInfoProto) -> bool:
    extents = [dim.dim_value for dim in value.type.tensor_type.shape.dim]
    is_list = value.type.HasField("tensor_type") and len(extents) <= 1
    return is_list and math.prod(extents) <= _MOST_ELEMENTS


def _is_discrete(value: onnx.ValueInfoProto) -> bool:
    types = onnx.TensorProto
    return value.type.tensor_type.elem_type in (types.BOOL, types.INT32, types.INT64)


def _with_inner_nodes(node: onnx.NodeProto) -> Iterator[onnx.NodeProto]:
    yield node
    for attribute in node.attribute:
        for inner in attribute.g.node:
            yield from _with_inner_nodes(inner)


def _values_behind(graph: onnx.GraphProto, names: list[str]) -> set[str]:
    """The values on whose elements some values or nodes depend."""
    behind = set(names)
    for node in reversed(graph.node):
        parts = list(_with_inner_nodes(node))
        own = {name for part in parts for name in (part.name, *part.output) if name}
        if own & behind and node.op_type not in ("Shape", "Size"):
            behind.update(*(part.input for part in parts))
    return behind
