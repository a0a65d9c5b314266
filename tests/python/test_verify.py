"""`fluorite verify`."""

import os
import re
import subprocess

import numpy as np
import onnx
import pytest

# Merging the two constants changes how the product rounds, and nothing else does.
SCALES = """g (float[N] x) => (float[N] y) <float a = {0.3}, float b = {0.7}> {
    [negate] n = Neg(x)
    [first] p = Mul(n, a)
    [second] q = Mul(p, b)
    [rectify] r = Abs(q)
    [last] y = Add(r, x)
}"""

# The guards tie M to N, and want H and W to be multiples of 3 with room for the window.
GUARDED = """g (float[N, 1, H, W] x, float[M, 9, 3, 3] w, int64[1] before)
    => (float[] y, float[] z) {
    blocks = SpaceToDepth <blocksize = 3> (x)
    zeros = Constant <value_ints = [0, 0, 0, 0]> ()
    three = Constant <value_ints = [0, 0, 0]> ()
    pads = Concat <axis = 0> (three, before, zeros)
    padded = Pad(blocks, pads)
    y = Conv(padded, w)
    rows = Flatten(x)
    more = Flatten(w)
    z = Concat <axis = 1> (rows, more)
}"""


@pytest.fixture
def verify(parse, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def verify(graph, *options):
        onnx.save(parse(graph), "model.onnx")
        command = ["fluorite", "verify", "model.onnx", *options]
        return subprocess.run(command, capture_output=True, text=True, check=False)

    return verify


@pytest.mark.parametrize("target", ["host", "cuda"])
def test_finds_several_shapes_that_pass_the_guards(verify, target, monkeypatch):
    monkeypatch.setenv("LD_LIBRARY_PATH", os.path.dirname(os.environ["FLUORITE_CUDASIM"]))
    result = verify(GUARDED, "--target", target)
    assert result.returncode == 0, result.stderr
    assert len(set(re.findall(r"x (\[.*?\]).*: the builds agree", result.stdout))) == 4


def test_names_the_node_at_which_the_builds_part(verify):
    assert verify(SCALES).returncode == 0
    result = verify(SCALES, "--tolerance=0", "--dim=N=1000")
    assert result.returncode == 1
    assert result.stderr.startswith("error: node 'second' (Mul")
    assert "'q' is " in result.stderr
    assert verify(SCALES, "--tolerance=0", "--dim=N=1000", "--disable=rewrite").returncode == 0


def test_takes_given_inputs_and_makes_up_the_rest(verify):
    np.save("x.npy", np.full((5, 1, 9, 12), np.nan, np.float32))
    result = verify(GUARDED, "--input", "x=x.npy")
    assert result.returncode == 0, result.stderr
    assert result.stdout.startswith("x [5, 1, 9, 12], w [5, 9, 3, 3]")


def test_says_which_guard_a_given_input_breaks(verify):
    np.save("x.npy", np.zeros((1, 1, 10, 12), np.float32))
    result = verify(GUARDED, "--input", "x=x.npy")
    assert result.returncode == 1
    assert "SpaceToDepth" in result.stderr
    assert "optimized" not in result.stderr
