import subprocess
import sys

import numpy as np
import onnx
import pytest

import fluorite
from fluorite import backend

X = np.arange(6, dtype=np.float32).reshape(2, 3)


def test_the_package_does_not_import_onnx():
    script = "import sys, fluorite; sys.exit('onnx' in sys.modules)"
    subprocess.run([sys.executable, "-c", script], check=True)


def test_run_node():
    outputs = backend.run_node(onnx.helper.make_node("Neg", ["x"], ["y"]), [X])
    assert np.array_equal(outputs["y"], -X)


def test_devices():
    assert backend.supports_device("CPU")
    assert not backend.supports_device("TPU")


def test_compiles_for_each_value_of_an_axis_only(parse):
    prepared = backend.prepare(
        parse("""g (float[N, M] x, int64[1] axes, int64[2] shape) => (float[?] y) {
            t = Reshape(x, shape)
            y = ReduceSum <keepdims = 0> (t, axes)
        }""")
    )
    assert prepared.fixed_inputs == {"axes"}
    for axis, shape in ((0, (3, 2)), (1, (3, 2)), (0, (1, 6))):
        (y,) = prepared.run([X, np.array([axis]), np.array(shape)])
        assert np.array_equal(y, X.reshape(shape).sum(axis))


def test_sequences_and_optionals(parse):
    prepared = backend.prepare(
        parse("""g (seq(float[N]) s, optional(float[N]) o) => (seq(float[N]) t, bool has) {
            has = OptionalHasElement(o)
            t = If (has) <
                then_branch = a () => (seq(float[N]) u) {
                    x = OptionalGetElement(o)
                    u = SequenceInsert(s, x)
                },
                else_branch = b () => (seq(float[N]) v) { v = Identity(s) }>
        }""")
    )
    for extra, wanted in ((X[1], X.tolist()), (None, X[:1].tolist())):
        tensors, has = prepared.run([[X[0]], extra])
        assert [tensor.tolist() for tensor in tensors] == wanted
        assert has == (extra is not None)


def test_refuses_when_preparing_what_no_input_could_mend(parse):
    with pytest.raises(fluorite.Error, match="do not broadcast"):
        backend.prepare(parse("g (float[2] a, float[3] b) => (float[3] y) { y = Add(a, b) }"))
