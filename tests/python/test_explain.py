"""`fluorite explain`."""

import json
import shutil
import subprocess
from xml.etree import ElementTree

import onnx
import pytest

GATE = """g (float[N, 4, L] x, float[8, 4, 3] w, float[M] b) => (float[N, 8, ?] y) {
    [conv] c = Conv(x, w)
    [same] i = Identity(c)
    [mean] m = ReduceMean <axes = [2]> (i)
    [gate] y = Mul(i, m)
}"""


@pytest.fixture
def explain(parse, tmp_path):
    def explain(model, *options, **settings):
        onnx.save(parse(model) if isinstance(model, str) else model, tmp_path / "model.onnx")
        command = [shutil.which("fluorite"), "explain", tmp_path / "model.onnx", *options]
        return subprocess.run(command, capture_output=True, text=True, check=False, **settings)

    return explain


@pytest.fixture
def report(explain):
    return lambda *arguments: json.loads(explain(*arguments, "--json").stdout)


def test_gives_shapes_guards_rules_and_refusals(report):
    found = report(GATE)
    shapes = {value["name"]: value["shape"] for value in found["values"]}
    long, short = ["N", "8", "L - 2"], ["N", "8", "1"]
    assert shapes == {"c": long, "i": long, "m": short, "y": long}
    assert {"condition": "(L >= 3)", "for": "node 'conv' (Conv, opset 17)"} in found["guards"]
    assert [rule["nodes"] for rule in found["rules"]] == [["same"]]
    reasons = {item["name"]: item["reason"] for item in found["refused_fusions"]}
    assert reasons["c"] == "it has several readers"


def test_counts_work_and_memory_at_the_typical_sizes(report):
    kernels = report(GATE, "--dim=N=1:2:8", "--dim=L=3:10:99")["kernels"]
    (conv,) = (kernel for kernel in kernels if kernel["kind"] == "contract")
    assert conv["nodes"] == ["conv"]
    assert conv["flops"] == {"formula": "192*N*L - 384*N", "typical": 2 * (2 * 8 * 8) * (4 * 3)}
    assert conv["bytes"]["typical"] == 4 * (2 * 4 * 10 + 8 * 4 * 3 + 2 * 8 * 8)


def test_typical_sizes_pass_the_guards(report):
    sizes = report(
        "g (float[1, 1, H, W] x) => (float[] y) { y = SpaceToDepth <blocksize = 7> (x) }"
    )
    assert [size["value"] % 7 for size in sizes["sizes"]] == [0, 0]


def test_fusion_can_be_disabled(report):
    chain = "g (float[N] x) => (float[N] y) { e = Exp(x) y = Neg(e) }"
    assert [kernel["operators"] for kernel in report(chain)["kernels"]] == [["Exp", "Neg"]]
    kernels = report(chain, "--disable=fusion,schedules")["kernels"]
    assert [(kernel["operators"], kernel["schedules"]) for kernel in kernels] == [
        (["Exp"], ["plain()"]),
        (["Neg"], ["plain()"]),
    ]


def test_names_stay_text(explain, parse, tmp_path):
    model = parse(GATE)
    model.graph.node[0].name = "</td><b>&amp;]"
    model.graph.node[3].name = '\\N"\x1b[2J\n'
    shown = ["</td><b>&amp;]", r"\\N\"\u001b[2J\n"]
    text = explain(model, "--svg", tmp_path / "graph.svg").stdout
    drawn = [
        part.strip() for part in ElementTree.parse(tmp_path / "graph.svg").getroot().itertext()
    ]
    assert "\x1b" not in text
    assert all(name in text and name in drawn for name in shown)


def test_says_when_graphviz_is_missing(explain, tmp_path):
    result = explain(GATE, "--svg", tmp_path / "graph.svg", env={"PATH": str(tmp_path)})
    assert result.returncode == 1
    assert "install Graphviz" in result.stderr
    assert not (tmp_path / "graph.svg").exists()


def test_says_under_which_branch_or_loop_a_kernel_runs(report):
    kernels = report("""g (float[N] x, bool c, int64 n) => (float[] y) {
        a = If (c) <then_branch = t () => (float[] p) { p = Neg(x) },
                    else_branch = e () => (float[] q) { q = Abs(x) }>
        y = Loop (n, "", a) <body = b (int64 i, bool go, float[] h) => (bool go, float[] next) {
            next = Tanh(h)
        }>
    }""")["kernels"]
    runs = {kernel["operators"][-1]: [c.split()[0] for c in kernel["runs"]] for kernel in kernels}
    assert runs == {"Neg": ["if"], "Abs": ["unless"], "Tanh": ["while"], "Loop": []}
