"""A seeded sample of the node tests. Those of one opset share a model, since linking is a cost."""

import collections
import random
import re
import subprocess

import onnx
import onnx.compose
import pytest

import fluorite.backend
from node_tests import all_tests, difference

# Dropouts that drop something are refused. README.md says why no exact inverse DFT passes.
LEFT_OUT = re.compile(r"training_dropout(?!_zero_ratio)|test_dft_inverse(_opset19)?$")
# ONNX has no node test for these.
UNTESTED = {
    "ConcatFromSequence",
    "GlobalLpPool",
    "MaxRoiPool",
    "Multinomial",
    "RandomNormal",
    "RandomNormalLike",
    "RandomUniform",
    "SequenceErase",
    "ai.onnx.preview.training.Gradient",
    "com.microsoft.AllReduce",
}
# The simulator is slow, and the lowerings are the CPU's.
CUDA_SHARE = 12


@pytest.fixture(scope="module")
def supported():
    table = subprocess.run(["fluorite", "operators"], capture_output=True, text=True, check=True)
    rows = [line.split("|")[2] for line in table.stdout.splitlines()[2:]]
    return {name.strip() for row in rows for name in row.split(",") if "paddle." not in name}


def has_ordinary_types(test):
    """No strings, and nothing narrow, which most operators refuse."""
    types = onnx.TensorProto
    values = [*test.model.graph.input, *test.model.graph.output]
    codes = {value.type.tensor_type.elem_type for value in values}
    return types.STRING not in codes and max(codes) <= types.BFLOAT16


@pytest.fixture(scope="module")
def sample(supported):
    """Few tests, which between them have every supported operator that any test has."""
    tests = [t for t in all_tests() if t.operators <= supported and not LEFT_OUT.search(t.name)]
    tests = list(filter(has_ordinary_types, tests))
    random.Random(0).shuffle(tests)
    tests.sort(key=lambda test: len(test.model.graph.node) > 1)
    chosen, seen = [], set()
    for test in tests:
        if not test.operators <= seen:
            chosen.append(test)
            seen |= test.operators
    assert supported - seen <= UNTESTED
    return chosen


def merged(tests):
    graph = onnx.GraphProto(name="merged")
    for test in tests:
        graph.MergeFrom(onnx.compose.add_prefix_graph(test.model.graph, f"{test.name}/"))
    return onnx.helper.make_model(graph, opset_imports=tests[0].model.opset_import)


def faults(tests, device):
    groups = collections.defaultdict(list)
    for test in tests:
        has_tensors_only = all(y.type.HasField("tensor_type") for y in test.model.graph.output)
        groups[str(test.model.opset_import) if has_tensors_only else test.name].append(test)
    for group in groups.values():
        data = [next(test.data_sets()) for test in group]
        inputs = [value for given, _ in data for value in given]
        outputs = iter(fluorite.backend.run_model(merged(group), inputs, device))
        for test, (_, wanted) in zip(group, data, strict=True):
            if fault := difference([next(outputs) for _ in wanted], wanted, not test.is_random):
                yield f"{test.name}: output {fault}"


def test_every_operator_on_the_cpu(sample):
    assert list(faults(sample, "CPU")) == []


def test_some_operators_on_cuda(sample):
    assert list(faults(sample[::CUDA_SHARE], "CUDA")) == []
