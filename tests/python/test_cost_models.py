"""What the default schedules make of a target and of ranges, and that each variant is right."""

import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
import pytest
from numpy.testing import assert_allclose

import fluorite

LAYERS = """g (float[N, 8, L] x, float[8, 12, 4] w, float[24, 8, 3] v, float[N, C, L] z)
      => (float[] up, float[] same, float[] turned) {
    up = ConvTranspose <strides = [2]> (x, w)
    same = Conv <pads = [1, 1]> (x, v)
    turned = Transpose <perm = [0, 2, 1]> (z)
}"""


@pytest.fixture
def knobs(parse, tmp_path):
    onnx.save(parse(LAYERS), tmp_path / "model.onnx")

    def knobs(pattern, *options):
        command = ["fluorite", "explain", tmp_path / "model.onnx", "--dim=N=1", *options]
        text = subprocess.run(command, capture_output=True, text=True, check=True).stdout
        return [int(value) for value in re.findall(pattern, text)]

    return knobs


@pytest.mark.parametrize("schedule", ["overlap_add", "shifted_product"])
def test_the_range_decides_a_tiles_width(schedule, knobs):
    def widths(lengths):
        pattern = schedule + r"\(lanes=16, vectors=(\d)"
        return knobs(pattern, "--target=x86-64-v4", f"--dim=L={lengths}")

    assert widths("1:8:12") == [1]  # One vector always holds the positions.
    assert widths("40:40:40") == [3]
    (wide,) = widths("1:4000:9000")
    assert wide > 1
    assert widths("1:8:9000") == [1, wide]


def test_the_range_decides_a_transposes_tiles(knobs):
    def sides(*dims):
        return knobs(r"transpose\(side=(\d+)", "--target=x86-64-v4", *dims)

    assert sides() == [16, 8, 4]
    assert sides("--dim=C=64", "--dim=L=16:999:999") == [16]
    assert sides("--dim=C=17", "--dim=L=17") == [8]


@pytest.mark.parametrize("target", ["host", "cuda"])
def test_each_variant_is_right(target, parse, open_in_ort, request):
    if target == "cuda":
        request.getfixturevalue("driver")
    model = parse(LAYERS)
    dims = {"N": (1, 1, 9), "L": (1, 6, 9000), "C": (1, 17, 999)}
    ours, theirs = fluorite.compile(model, target, dims), open_in_ort(model)
    random = np.random.default_rng(0)
    for n, c, length in [
        (1, 17, 6),
        (1, 17, 17),
        (2, 32, 16),
        (1, 9, 14),
        (1, 3, 49),
        (2, 999, 270),
    ]:
        shapes = {"x": (n, 8, length), "w": (8, 12, 4), "v": (24, 8, 3), "z": (n, c, length)}
        feeds = {name: random.random(shape, "f") for name, shape in shapes.items()}
        got = ours.run(feeds)
        for name, wanted in theirs(feeds).items():
            assert_allclose(got[name], wanted, rtol=1e-5)


def test_the_simulators_counts_bear_out_the_cuda_defaults():
    script = Path(__file__).parents[2] / "bench" / "cuda_ranking.py"
    command = ["cudasim", sys.executable, "-B", script, "/(faces|to_rgb)$", "--trials=2"]
    report = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    worst, rows = re.search(r"worst ([\d.]+).* over (\d+) rows", report).groups()
    assert float(worst) <= 1.1, report
    assert rows == "4"
