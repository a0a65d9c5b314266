"""The 8-bit floats and the types of fewer bits, against ml_dtypes."""

import subprocess

import ml_dtypes
import numpy as np
import onnx
import onnx.reference
import pytest
from numpy.testing import assert_array_equal
from onnx import helper, numpy_helper

import fluorite

FLOATS = ["float8_e4m3fn", "float8_e4m3fnuz", "float8_e5m2", "float8_e5m2fnuz", "float4_e2m1fn"]
INTEGERS = ["int4", "uint4", "int2", "uint2"]
POWERS = "float8_e8m0fnu"


def code_of(name):
    return helper.np_dtype_to_tensor_dtype(np.dtype(name))


def every_value(name):
    info = ml_dtypes.iinfo if name in INTEGERS else ml_dtypes.finfo
    return np.arange(2 ** info(np.dtype(name)).bits, dtype=np.uint8).view(name)


def around_every_value(name):
    """Each value, each tie between two, the floats beside those, and some far too large."""
    values = np.unique(every_value(name).astype(np.float32))
    values = values[np.isfinite(values) & (values >= 0)]
    steps = np.diff(values)
    points = np.concatenate([values, values + np.append(steps, steps[-1]) / 2])
    points = np.concatenate([points, np.nextafter(points, np.inf), np.nextafter(points, 0)])
    points = np.append(points, np.float32([1e30, np.inf]))
    return np.concatenate([points, -points])


def casts(cases, as_constants=False):
    """One Cast for each (array, type, attributes)."""
    nodes = [
        helper.make_node("Cast", [f"x{k}"], [f"y{k}"], to=code_of(to), **attributes)
        for k, (_, to, attributes) in enumerate(cases)
    ]
    feeds = {f"x{k}": x for k, (x, _, _) in enumerate(cases)}
    outputs = [onnx.ValueInfoProto(name=node.output[0]) for node in nodes]
    inputs = [helper.make_tensor_value_info(k, code_of(x.dtype), [None]) for k, x in feeds.items()]
    constants = [numpy_helper.from_array(x, name) for name, x in feeds.items()]
    graph = helper.make_graph(
        nodes, "casts", [] if as_constants else inputs, outputs, constants if as_constants else []
    )
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 25)]), feeds


def conversions():
    """Each as (array, type, attributes), with its right result."""
    for name in [*FLOATS, *INTEGERS, POWERS]:
        yield (every_value(name), "float32", {}), every_value(name).astype(np.float32)
    for name in FLOATS:
        x, most = around_every_value(name), float(ml_dtypes.finfo(np.dtype(name)).max)
        x = x if name == "float4_e2m1fn" else np.append(x, np.float32("nan"))
        yield (x, name, {}), x.clip(-most, most).astype(name)
        yield (x, name, {"saturate": 0}), x.astype(name)
    # float32 would make these ties.
    beside_ties = np.array([1.0625 + 1e-12, 1.1875 - 1e-12])
    yield (beside_ties, FLOATS[0], {}), np.array([1.125, 1.125], FLOATS[0])
    for name in INTEGERS:
        yield (np.arange(-20, 20), name, {}), np.arange(-20, 20).astype(name)
    x = np.float32([0, 2.0**-127, 1, 1.25, 1.5, np.inf, np.nan])
    ends = [2.0**-127] * 2, [2.0**127, np.nan]
    for mode, middle in {"up": [1, 2, 2], "down": [1, 1, 1], "nearest": [1, 1, 2]}.items():
        yield (x, POWERS, {"round_mode": mode}), np.array([*ends[0], *middle, *ends[1]], POWERS)


def assert_same(got, wanted):
    """Also in the sign of a zero."""
    assert got.dtype == wanted.dtype
    got, wanted = got.astype(np.float64), wanted.astype(np.float64)
    assert_array_equal(got, wanted)
    assert_array_equal(np.signbit(got[got == 0]), np.signbit(wanted[wanted == 0]))


def test_kernels_convert_every_value(compile_for_each):
    cases, wanted = zip(*conversions(), strict=True)
    model, feeds = casts(cases)
    for got, right in zip(compile_for_each(model).run(feeds).values(), wanted, strict=True):
        assert_same(got, right)


def test_constants_fold_and_are_saved_packed(simplify):
    # As many as always fold, and an odd number, which leaves part of a byte.
    cases = [((x[:511], *rest), y[:511]) for (x, *rest), y in conversions()]
    model = simplify(casts([case for case, _ in cases], as_constants=True)[0])
    assert "Cast" not in {node.op_type for node in model.graph.node}
    results = onnx.reference.ReferenceEvaluator(model).run(None, {})
    for got, (_, right) in zip(results, cases, strict=True):
        assert_same(got, right)


def test_files_and_movement(compile_folder, parse, tmp_path):
    graph = """g (int4[N, 3] x, float8e5m2[N] f) => (int4[3, N] y, bool[N] is_nan) {
        y = Transpose (x)
        is_nan = IsNaN (f)
    }"""
    folder = compile_folder(parse(graph, 21))
    x, f = np.arange(-3, 3).reshape(2, 3).astype("int4"), np.array([1, np.nan], "float8_e5m2")
    np.save(tmp_path / "x.npy", x)
    np.save(tmp_path / "f.npy", f)
    inputs = [f"--input={name}={tmp_path}/{name}.npy" for name in "xf"]
    subprocess.run(["fluorite", "run", folder, *inputs, "-o", tmp_path / "out"], check=True)
    assert_array_equal(np.load(tmp_path / "out/y.npy").view("int4"), x.T)
    assert_array_equal(np.load(tmp_path / "out/is_nan.npy"), [False, True])

    with pytest.raises(fluorite.Error, match=r"float8_e4m3fn.*float8_e5m2"):
        fluorite.load(folder).run({"x": x, "f": f.astype("float8_e4m3fn")})


def test_other_operators_cannot_make_them(parse):
    graph = "g (float[2, 2] x) => (int4[2, 2] y) { y = EyeLike <dtype = 22> (x) }"
    with pytest.raises(fluorite.Error, match="its result would be int4"):
        fluorite.compile(parse(graph, 22))
