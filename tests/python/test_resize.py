"""What the random graphs leave out of Resize, against ONNX Runtime."""

import json
import subprocess

import numpy as np
import onnx
import pytest
from numpy.testing import assert_allclose

import fluorite


def noise(*shape):
    return np.random.default_rng(0).uniform(-1, 1, shape).astype(np.float32)


def assert_agree(run, reference, feeds):
    got = run(feeds)
    for name, wanted in reference(feeds).items():
        # A few dozen weights that add up to 1, each placed by a rounded coordinate below 32.
        assert_allclose(got[name], wanted, rtol=0, atol=1e-5, err_msg=name, strict=True)


def test_extents_are_those_of_onnx_runtime(parse, open_in_ort):
    scales = [0.0033333334, 300, 0.1, 0.7, 3.3333333, 1.1, 1e-10, 0.75, 3.5]
    nodes = [
        f"""s{k} = Constant <value_floats = [{scale:e}]> ()
            r{k} = Resize (x, "", s{k})
            y{k} = Shape (r{k})"""
        for k, scale in enumerate(scales)
    ]
    outputs = ", ".join(f"int64[1] y{k}" for k in range(len(scales)))
    model = parse(f"g (float[L] x) => ({outputs}) {{ {' '.join(nodes)} }}")
    run, reference = fluorite.compile(model).run, open_in_ort(model)
    for length in [*range(1, 64), 299, 300, 301, 599, 600, 3000]:
        assert_agree(run, reference, {"x": np.zeros(length, np.float32)})


def test_whole_factors_fuse_and_cancel(parse, simplify, tmp_path):
    graph = """g (float[N, L] x) => (float[N, ?] y, float[N, ?] back)
        <float[2] up = {1, 300}, float[2] down = {1, 0.0033333334}> {
        long = Resize (x, "", up)
        y = Relu (long)
        back = Resize (y, "", down)
    }"""
    onnx.save(parse(graph), tmp_path / "model.onnx")
    command = ["fluorite", "explain", tmp_path / "model.onnx", "--json"]
    report = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
    written = [kernel["writes"][0]["shape"] for kernel in report["kernels"]]
    assert written == [["N", "300*L"], ["L"], ["N", "L"]]  # The second is a table of positions.
    assert simplify(graph).graph.output[1].type.tensor_type.shape.dim[1].dim_param == "L"


def test_filters_crops_and_aspect_ratios(compile_for_each, parse, open_in_ort):
    graph = """g (float[N, 2, H, W] x, float[4] roi, int64[2] sizes)
        => (float[?, ?, ?, ?] smooth, float[?, ?, ?, ?] cropped, float[?, ?, ?, ?] fitted) {
        smooth = Resize <mode = "cubic", antialias = 1, axes = [2, 3]> (x, "", "", sizes)
        cropped = Resize <mode = "linear", axes = [3, 2], extrapolation_value = 9.0,
                          coordinate_transformation_mode = "tf_crop_and_resize"> (x, roi, "", sizes)
        fitted = Resize <axes = [2, 3], keep_aspect_ratio_policy = "not_smaller"> (x, "", "", sizes)
    }"""
    model = parse(graph, 19)
    run, reference = compile_for_each(model).run, open_in_ort(model)
    for shape, sizes in [((1, 2, 1, 1), [2, 3]), ((2, 2, 29, 7), [4, 19]), ((1, 2, 5, 31), [9, 1])]:
        roi = np.float32([0.25, -0.3, 1.4, 0.9])
        assert_agree(run, reference, {"x": noise(*shape), "roi": roi, "sizes": np.array(sizes)})


def test_extents_that_pass_through_floats(compile_for_each, parse, open_in_ort):
    graph = """g (float[1, 1, H, W] x, float[4] scales)
        => (float[?, ?, ?, ?] a, float[?, ?, ?, ?] b) {
        a = Resize (x, "", scales)
        shape = Shape (x)
        reals = Cast <to = 1> (shape)
        scaled = Mul (reals, scales)
        floored = Floor (scaled)
        sizes = Cast <to = 7> (floored)
        b = Resize (x, "", "", sizes)
    }"""
    model = parse(graph)
    run, reference = compile_for_each(model).run, open_in_ort(model)
    # In float32 the first extents are 10 and 7, and exactly they are less.
    for scales in [[1, 1, 3.3333333, 0.7], [1, 2, 0.5, 2]]:
        assert_agree(run, reference, {"x": noise(1, 1, 3, 10), "scales": np.float32(scales)})
    with pytest.raises(fluorite.Error, match="scales is out of range"):
        run({"x": noise(1, 1, 3, 10), "scales": np.float32([1, 1, 1, 0])})


@pytest.mark.parametrize(
    ("opset", "node"),
    [
        (7, 'Upsample <mode = "linear", scales = [1.0, 1.0, 1.5, 2.0]> (x)'),
        (9, "Upsample (x, up)"),
        (10, "Resize (x, mixed)"),
    ],
)
def test_old_opsets(parse, open_in_ort, opset, node):
    constants = "<float[4] up = {1, 1, 2, 2.5}, float[4] mixed = {1, 1, 0.6, 1.7}>"
    model = parse(
        f"g (float[1, 2, H, W] x) => (float[?, ?, ?, ?] y) {constants} {{ y = {node} }}", opset
    )
    assert_agree(fluorite.compile(model).run, open_in_ort(model), {"x": noise(1, 2, 7, 9)})
