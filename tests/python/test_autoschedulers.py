import json
import subprocess

import numpy as np
import onnx
import pytest
from numpy.testing import assert_allclose

import fluorite

# A contraction, a gather of two pieces, a padded one and a reduction.
GRAPH = """g (float[N, 4, H, W] x, float[4, 3, 3, 4] w, float[N, 5, W] z)
      => (float[] up, float[] joined, float[] padded, float[] total)
      <int64[6] pads = {0, 1, 2, 0, 0, 1}, int64[1] last = {2}> {
    t = ConvTranspose <strides = [2, 2], pads = [1, 1, 0, 1]> (x, w)
    up = Relu (t)
    xt = Transpose <perm = [0, 2, 3, 1]> (x)
    zt = Transpose <perm = [0, 2, 1]> (z)
    xf = Flatten (xt)
    zf = Flatten (zt)
    joined = Concat <axis = 1> (xf, zf)
    padded = Pad (z, pads)
    total = ReduceSum (z, last)
}"""
TYPICAL = {"N": (0, 2, 9), "H": (1, 16, 99), "W": (1, 32, 99)}
SHAPES = [(2, 16, 32), (1, 1, 1), (0, 3, 5), (2, 15, 31), (3, 17, 45), (1, 40, 3)]
NEGATE = "g (float[N, W] x) => (float[] y) { y = Neg (x) }"


@pytest.fixture
def explain(parse, tmp_path):
    def explain(graph, *options):
        onnx.save(parse(graph), tmp_path / "model.onnx")
        command = ["fluorite", "explain", tmp_path / "model.onnx", *options]
        return subprocess.run(command, capture_output=True, text=True, check=True)

    return explain


def feeds_at(n, h, w):
    random = np.random.default_rng(0)
    shapes = {"x": (n, 4, h, w), "w": (4, 3, 3, 4), "z": (n, 5, w)}
    return {name: random.normal(size=shape).astype("f") for name, shape in shapes.items()}


@pytest.mark.filterwarnings("error")  # Every kernel must be taken.
@pytest.mark.parametrize(
    ("target", "scheduler"),
    [
        ("host", "Mullapudi2016"),
        ("host", "Li2018"),
        ("host", "Adams2019,beam_size=1"),
        ("cuda", "Mullapudi2016"),
        ("cuda", "Li2018"),
        ("cuda", "Anderson2021,beam_size=1"),
    ],
)
def test_every_shape_is_right(target, scheduler, parse, open_in_ort, request):
    if target == "cuda":
        request.getfixturevalue("driver")
    model = parse(GRAPH)
    ours = fluorite.compile(model, target, TYPICAL, threads=2, scheduler=scheduler)
    general, theirs = fluorite.compile(model, target, TYPICAL), open_in_ort(model)
    for shape in SHAPES:
        feeds = feeds_at(*shape)
        got, wanted = ours.run(feeds), theirs(feeds)
        for name in wanted:
            assert_allclose(got[name], wanted[name], atol=1e-5, err_msg=f"{name} at {shape}")

    # The autoscheduled sums are in another order, which shows that they are the ones that ran.
    feeds = feeds_at(*SHAPES[0])
    assert not np.array_equal(ours.run(feeds)["total"], general.run(feeds)["total"])

    # A weight reaches only the outputs that it touches.
    feeds["w"][0, 0, 0, 0], feeds["x"][1, 1, 2, 3] = np.inf, np.nan
    assert_allclose(ours.run(feeds)["up"], general.run(feeds)["up"], atol=1e-5)


def test_a_kernel_that_it_cannot_take_keeps_its_schedule(parse):
    graph = """g (float[1, 1, L] x, float[1, 1, K] w) => (float[] y) {
        y = ConvTranspose <strides = [2]> (x, w)
    }"""
    with pytest.warns(UserWarning, match="'y' keeps its general schedule: its number of taps"):
        model = fluorite.compile(parse(graph), scheduler="Li2018")
    feeds = {"x": np.array([[[1, 2]]], "f"), "w": np.array([[[1, 10, 100]]], "f")}
    assert model.run(feeds)["y"].tolist() == [[[1, 10, 102, 20, 200]]]


def test_a_search_ends_at_its_time_limit(explain):
    graph = """g (float[2, 64, 32, 32, 32] x, float[64, 32, 4, 4, 4] w) => (float[] y) {
        y = ConvTranspose <strides = [2, 2, 2]> (x, w)
    }"""
    result = explain(graph, "--scheduler=Adams2019,beam_size=9999", "--scheduler-seconds=1")
    assert "Adams2019 failed: it took too long" in result.stderr
    assert "overlap_add" in result.stdout
    assert "Adams2019" not in result.stdout


@pytest.mark.parametrize(
    ("scheduler", "remedy"),
    [
        ("Anderson2021", "name one of Mullapudi2016, Li2018, Adams2019"),
        ("Li2018,beam_size=2", "with one of parallelism"),
        ("Adams2019,beam_size=0", "NAME=POSITIVE_INTEGER"),
    ],
)
def test_refuses_what_is_no_autoscheduler_for_the_target(scheduler, remedy, parse):
    with pytest.raises(fluorite.Error, match=remedy):
        fluorite.compile(parse(NEGATE), scheduler=scheduler)


def test_the_tuner_tries_them_and_compile_takes_their_records(explain, tmp_path):
    explain(NEGATE)
    tuning = tmp_path / "tuning.json"
    tune = ["fluorite", "tune", tmp_path / "model.onnx", "-o", tuning, "--sample=N=3,W=50"]
    subprocess.run([*tune, "--seconds=600", "--trials=4"], check=True)
    trials = map(json.loads, tuning.with_suffix(".json.trials").read_text().split("\n")[1:])
    trial = next(one for one in trials if "Mullapudi2016" in one["record"]["knobs"])
    assert not trial["failure"]
    assert [trial["record"]["knobs"][f"estimate{k}"] for k in (0, 1)] == [3, 50]

    record = trial["key"] | trial["record"]
    tuning.write_text(json.dumps({"fluorite_tuning": 1, "records": [record]}))
    result = explain(NEGATE, "--tuning", tuning)
    assert "Mullapudi2016(parallelism=" in result.stdout
    assert not result.stderr
    model = fluorite.compile(tmp_path / "model.onnx", tuning=tuning)
    for shape in [(3, 50), (1, 64), (70, 1), (1, 1), (9, 90)]:
        x = np.random.default_rng(0).random(shape, "f")
        assert np.array_equal(model.run({"x": x})["y"], -x)
