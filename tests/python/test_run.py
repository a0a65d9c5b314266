import gc
import os
import sys
from concurrent.futures import ThreadPoolExecutor
from types import MappingProxyType

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import fluorite

GRAPH = """
two (float[N, M] x, float[1] scale) => (float[M, N] turned, float[N, M] scaled)
    <float[1] scale = {2}> {
  scaled = Mul(x, scale)
  turned = Transpose(x)
}"""
X = np.arange(24, dtype=np.float32).reshape(4, 6)


class Foreign:
    """A tensor that offers nothing but DLPack."""

    def __init__(self, array):
        self.__dlpack__, self.__dlpack_device__ = array.__dlpack__, array.__dlpack_device__
        self.array = array


@pytest.fixture(scope="module")
def model(parse):
    return fluorite.compile(parse(GRAPH), threads=3)


def misaligned(array):
    copy = np.zeros(array.nbytes + 1, np.uint8)[1:].view(array.dtype).reshape(array.shape)
    copy[...] = array
    return copy


def test_returns_outputs_in_the_graphs_order(model):
    outputs = model.run({"x": X})
    assert list(outputs) == ["turned", "scaled"]
    assert_array_equal(outputs["turned"], X.T, strict=True)
    assert_array_equal(outputs["scaled"], 2 * X, strict=True)


def test_describes_itself(model):
    assert model.inputs == (
        fluorite.TensorInfo("x", np.dtype("f4"), ("N", "M"), optional=False),
        fluorite.TensorInfo("scale", np.dtype("f4"), (1,), optional=True),
    )
    assert model.outputs[0].shape == ("M", "N")


def test_forgets_an_optional_input(model):
    feeds = MappingProxyType({"scale": np.float32([3]), "x": X})
    assert_array_equal(model.run(feeds)["scaled"], 3 * X)
    assert_array_equal(model.run({"x": X})["scaled"], 2 * X)


LAYOUTS = {
    "dense": X,
    "transposed": X.T,
    "reversed": X[::-1, ::-2],
    "broadcast": np.broadcast_to(X[0], (3, 6)),
    "misaligned": misaligned(X),
    "empty": X[:0],
}


@pytest.mark.parametrize("wrap", [np.asarray, Foreign])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_takes_any_layout(model, layout, wrap):
    x = LAYOUTS[layout]
    assert_array_equal(model.run({"x": wrap(x)})["turned"], x.T, strict=True)


def test_takes_either_byte_order(model):
    assert_array_equal(model.run({"x": X.astype(">f4")})["turned"], X.T)


@pytest.mark.parametrize("name", ["bool", "uint8", "int16", "int64", "float16", "double"])
def test_keeps_element_types(parse, name):
    graph = f"g ({name}[N, M] x) => ({name}[M, N] y) {{ y = Transpose(x) }}"
    x = (X % 3).astype(name)
    assert_array_equal(fluorite.compile(parse(graph)).run({"x": x})["y"], x.T, strict=True)


def test_takes_and_gives_scalars(parse):
    model = fluorite.compile(parse("g (float x) => (float y) { y = Neg(x) }"))
    assert_array_equal(model.run({"x": np.float32(2)})["y"], np.float32(-2), strict=True)


def test_outputs_own_their_memory(parse):
    model = fluorite.compile(parse(GRAPH))
    scaled = model.run({"x": X})["scaled"]
    model.run({"x": -X})
    del model
    gc.collect()
    assert scaled.flags.owndata and scaled.flags.writeable
    scaled.resize((5, 6), refcheck=False)
    assert_array_equal(scaled, np.vstack([2 * X, np.zeros(6)]))


def test_keeps_no_reference_to_inputs(model):
    x = X.copy()
    before = sys.getrefcount(x)
    model.run({"x": x})
    with pytest.raises(fluorite.Error):
        model.run({"x": x, "other": x})
    assert sys.getrefcount(x) == before


@pytest.mark.parametrize(
    ("feeds", "message"),
    [
        ({}, "input 'x'.*missing"),
        ({"x": X, "z": X}, "input 'z'.*no such input.*'x', 'scale'"),
        ({"x": X.astype("f8")}, "input 'x'.*float64.*float32"),
        ({"x": Foreign(X.astype("i1"))}, "input 'x'.*int8.*float32"),
        ({"x": X[0]}, r"input 'x'.*rank is 1.*\[N, M\]"),
        ({"x": "text"}, "input 'x'.*type"),
        ({"x": None}, "input 'x'.*type"),
        ({"x": X, "scale": X[0]}, "'scale'"),
    ],
)
def test_names_a_wrong_input_and_carries_on(model, feeds, message):
    with pytest.raises(fluorite.Error, match=f"(?s){message}"):
        model.run(feeds)
    assert_array_equal(model.run({"x": X})["turned"], X.T)


def runs_correctly(model, seed):
    x = np.random.default_rng(seed).random((seed % 300, 257), np.float32)
    return np.array_equal(model.run({"x": x})["turned"], x.T)


def test_serves_many_threads(model):
    with ThreadPoolExecutor(8) as pool:
        assert all(pool.map(lambda seed: runs_correctly(model, seed), range(1000)))


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_runs_in_a_forked_child(model):
    assert runs_correctly(model, 299)
    child = os.fork()
    if child == 0:
        os._exit(0 if runs_correctly(model, 298) else 1)
    assert os.waitpid(child, 0)[1] == 0
