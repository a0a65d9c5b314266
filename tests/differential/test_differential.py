import functools
import re

import numpy as np
import onnx
import pytest

import fluorite
from builder import Builder
from case import Case, check, draw, save, shrink
from operators import OPERATORS, TOO_NEW, UNMATCHABLE
from oracle import model_of


@pytest.mark.parametrize("target", ["host", "cuda", "simplify"])
@pytest.mark.parametrize("seed", range(10))
def test_random_graph(seed, target):
    assert check(draw(seed), target) is None


def test_every_supported_operator_has_a_row():
    names = {x.name for x in onnx.defs.get_all_schemas() if not x.domain and not x.deprecated}
    nodes = [onnx.helper.make_node(name, [], [name]) for name in sorted(names)]
    everything = model_of(onnx.helper.make_graph(nodes, "everything", [], []), opset=24)
    with pytest.raises(fluorite.Error, match="not supported") as refusal:
        fluorite.compile(everything)
    supported = names - set(re.findall(r"\w+", str(refusal.value)))
    assert supported - UNMATCHABLE - TOO_NEW == {name for name in OPERATORS if "." not in name}


@pytest.mark.parametrize("op", OPERATORS)
def test_row_makes_its_operator(op):
    def makes(g):
        for dtype in (np.bool_, np.int32, np.float32):
            g.input([g.symbols["N"], 4, 1, 2], dtype)
        grown = g.attempt(functools.partial(OPERATORS[op].grow, op=op))
        return grown and any(op.endswith(node.op_type) for node in g.nodes)

    assert any(makes(Builder(seed)) for seed in range(200))


def test_a_wrong_answer_shrinks_to_its_node(tmp_path):
    g = Builder(0)
    x = g.input([g.symbols["N"], 3])
    wrong = g.node("Abs", g.node("Neg", x), oracle=lambda trial: [x.arrays[trial] - 9])
    outputs = [g.node("Relu", x).name, g.node("Transpose", wrong).name]
    case = Case.of(g, outputs)

    small, failure = shrink(case, "host", check(case, "host"))
    save(small, failure, tmp_path / "small")
    saved = onnx.parser.parse_model((tmp_path / "small.onnxtxt").read_text())
    assert [node.op_type for node in saved.graph.node] == ["Abs"]
