"""`fluorite simplify` writes what ONNX's checker and ONNX Runtime accept."""

import json
import subprocess
from pathlib import Path

import numpy as np
import onnx
import pytest

CASES = Path(__file__).parents[1] / "cases"
# ONNX Runtime refuses these as they are written, too.
BEYOND_ORT = {"reflect_pad_as_long_as_axis", "reflect_pad_longer_than_axis"}
RUNNABLE = {path.stem for path in CASES.glob("*.json") if '"outputs"' in path.read_text()}


def tensor(entry):
    return np.array(entry["data"], dtype=object).astype(entry["dtype"]).reshape(entry["shape"])


@pytest.mark.parametrize("case", sorted(RUNNABLE - BEYOND_ORT))
def test_cases_keep_their_answers(case, simplify, open_in_ort):
    model = open_in_ort(simplify(CASES / f"{case}.onnxtxt"))
    for run in json.loads((CASES / f"{case}.json").read_text())["runs"]:
        if "outputs" not in run:
            continue
        actual = model({name: tensor(entry) for name, entry in run["inputs"].items()})
        for name, entry in run["outputs"].items():
            np.testing.assert_allclose(actual[name], tensor(entry), 1e-5, 1e-6, strict=True)


@pytest.mark.parametrize(
    "case, operators",
    [
        ("exported_paddle_conv1d", ["Conv"]),
        ("exported_paddle_conv1d_transpose", ["ConvTranspose"]),
        ("exported_torchscript_conv1d_spelled_2d", ["Conv"]),
        ("paddle_two_paddings_are_symmetric", ["ConvTranspose"]),
    ],
)
def test_exported_convolutions_become_one_node(case, operators, simplify):
    assert [node.op_type for node in simplify(CASES / f"{case}.onnxtxt").graph.node] == operators


UPSAMPLE = """upsample (float[N, 1, H] x) => (float[a, b, c] y)
    <float[1, 2, 3] w = {1, 2, 3, 4, 5, 6}> {
    [up] wide = ConvTranspose <strides = [2], pads = [1, 1]> (x, w)
    same = Identity(wide)
    y = Relu(same)
}"""


def extents(info):
    return [dim.dim_param or dim.dim_value for dim in info.type.tensor_type.shape.dim]


def test_records_formulas(simplify):
    graph = simplify(UPSAMPLE).graph
    assert extents(graph.output[0]) == ["N", 2, "2*H - 1"]
    assert [(info.name, extents(info)) for info in graph.value_info] == [
        ("wide", ["N", 2, "2*H - 1"])
    ]


def test_fixes_extents(simplify):
    graph = simplify(UPSAMPLE, "--dim", "H=5").graph
    assert (extents(graph.input[0]), extents(graph.output[0])) == (["N", 1, 5], ["N", 2, 9])


def test_keeps_what_the_model_says_of_itself(simplify, parse):
    model = parse(UPSAMPLE)
    model.producer_name, model.doc_string, model.model_version = "maker", "about", 7
    onnx.helper.set_model_props(model, {"sample_rate": "22050"})
    model.graph.input[0].doc_string = "audio"
    model.graph.node[0].doc_string = "layer 1"
    result = simplify(model)
    assert (result.producer_name, result.doc_string, result.model_version) == ("maker", "about", 7)
    assert result.metadata_props == model.metadata_props
    assert (result.graph.name, result.graph.input[0].doc_string) == ("upsample", "audio")
    assert (result.graph.node[0].name, result.graph.node[0].doc_string) == ("up", "layer 1")


@pytest.mark.parametrize("name", ["identity", "rewrite"])
def test_rules_can_be_disabled(name, simplify):
    assert "Identity" in [node.op_type for node in simplify(UPSAMPLE, "--disable", name).graph.node]


def test_replicas_move_an_addend_before_the_sum(simplify):
    graph = """mean (float[2] x) => (float[2] y) <float half = {0.5}, float[2] z = {1, 2}> {
        sum = com.microsoft.AllReduce(x)
        mean = Mul(sum, half)
        y = Add(mean, z)
    }"""
    model = onnx.parser.parse_model(
        '<ir_version: 8, opset_import: ["": 17, "com.microsoft": 1]>' + graph
    )
    operators = [node.op_type for node in simplify(model, "--replicas", "2").graph.node]
    assert operators == ["Add", "AllReduce", "Mul"]


@pytest.mark.parametrize(
    "options, complaint",
    [
        (["--dim", "Q=1"], "dimension 'Q'"),
        (["--disable", "nothing"], "nothing"),
        (["--replicas", "0"], "--replicas"),
    ],
)
def test_a_failure_leaves_the_output_alone(options, complaint, parse, tmp_path):
    onnx.save(parse(UPSAMPLE), tmp_path / "model.onnx")
    (tmp_path / "out.onnx").write_text("earlier")
    command = ["fluorite", "simplify", "model.onnx", "-o", "out.onnx", *options]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert result.returncode != 0 and complaint in result.stderr
    assert (tmp_path / "out.onnx").read_text() == "earlier"
    assert len(list(tmp_path.iterdir())) == 2


def test_folds_a_denormal_bias_that_needs_no_rounding(parse, simplify):
    model = parse("""g (float[N, 1, L] x) => (float[N, 1, L] y) <float[1, 1, 1] w = {2}> {
        c = Conv(x, w)
        y = Add(c, tiny) }""")
    model.graph.initializer.append(onnx.numpy_helper.from_array(np.float32([1e-42]), "tiny"))
    graph = simplify(model).graph
    constants = {tensor.name: onnx.numpy_helper.to_array(tensor) for tensor in graph.initializer}
    (conv,) = graph.node
    assert constants[conv.input[2]] == np.float32(1e-42)
