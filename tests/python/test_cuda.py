"""On the machine's CUDA driver if it has a device, and otherwise on the simulator."""

import ctypes
import json
import os
import subprocess

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import fluorite

GRAPH = "g (float[N, M] x) => (float[M, N] y) { y = Transpose(x) }"
X = np.arange(24, dtype=np.float32).reshape(4, 6)
CUDA = 2  # DLPack's device type.


class DLTensorHead(ctypes.Structure):
    _fields_ = (("data", ctypes.c_void_p), ("device_type", ctypes.c_int))

    @classmethod
    def of(cls, capsule):
        get_pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)
        return cls.from_address(
            get_pointer(("PyCapsule_GetPointer", ctypes.pythonapi))(capsule, b"dltensor")
        )


class DeviceView:
    """The same view of a copy of X on the device as `view` is of X."""

    def __init__(self, address, view):
        self.address, self.view = address + view.ctypes.data - X.ctypes.data, view

    def __dlpack_device__(self):
        return (CUDA, 0)

    def __dlpack__(self, stream=None):
        self.stream = stream
        capsule = self.view.__dlpack__()
        head = DLTensorHead.of(capsule)
        head.data, head.device_type = self.address, CUDA
        return capsule


@pytest.fixture(scope="module")
def folder(compile_folder):
    return compile_folder(GRAPH, "--target=cuda")


@pytest.fixture(scope="module")
def model(driver, folder):
    return fluorite.load(folder)


@pytest.fixture(scope="module")
def device_x(driver):
    address, size = ctypes.c_void_p(), ctypes.c_size_t(X.nbytes)
    assert driver.cuMemAlloc_v2(ctypes.byref(address), size) == 0
    assert driver.cuMemcpyHtoD_v2(address, X.ctypes, size) == 0
    yield address.value
    driver.cuMemFree_v2(address)


def download(driver, tensor, shape):
    assert tensor.__dlpack_device__() == (CUDA, 0)
    capsule, array = tensor.__dlpack__(), np.empty(shape, np.float32)
    address = ctypes.c_void_p(DLTensorHead.of(capsule).data)
    assert driver.cuMemcpyDtoH_v2(array.ctypes, address, ctypes.c_size_t(array.nbytes)) == 0
    return array


def test_host_arrays_give_host_arrays(model):
    assert_array_equal(model.run({"x": X})["y"], X.T, strict=True)


@pytest.mark.parametrize("view", [X, X[1:], X.T, X[::-1, 1::2]], ids=lambda view: str(view.strides))
def test_device_tensors_give_device_tensors(driver, model, device_x, view):
    x = DeviceView(device_x, view)
    assert_array_equal(download(driver, model.run({"x": x})["y"], view.T.shape), view.T)
    assert x.stream == 1


def test_an_output_outlives_its_model_and_feeds_another(driver, model, folder, device_x):
    turned = fluorite.load(folder).run({"x": DeviceView(device_x, X)})["y"]
    assert_array_equal(download(driver, model.run({"x": turned})["y"], X.shape), X)


def test_a_cpu_model_refuses_a_device_tensor(parse, device_x):
    with pytest.raises(fluorite.Error, match="on CUDA device 0, but the model runs on the host"):
        fluorite.compile(parse(GRAPH)).run({"x": DeviceView(device_x, X.T)})


def test_bench_runs_on_the_device(driver, folder):
    command = ["fluorite", "bench", folder, "--json", "--seconds=0"]
    report = subprocess.check_output(command, env={**os.environ, "LD_PRELOAD": driver._name})
    assert json.loads(report)["inputs"] == {"x": [1, 64]}


def test_says_when_there_is_no_driver_or_device(folder):
    hidden = {**os.environ, "CUDA_VISIBLE_DEVICES": ""}
    result = subprocess.run(
        ["fluorite", "bench", folder], env=hidden, capture_output=True, text=True, check=False
    )
    if result.returncode == 0:
        pytest.skip("this driver ignores CUDA_VISIBLE_DEVICES")
    assert result.stderr.startswith("error: CUDA") and "NVIDIA" in result.stderr


@pytest.fixture(scope="module")
def count(compile_folder, tmp_path_factory):
    """Gives the simulator's counts for the last launch of a graph, from a sample of its blocks."""

    def count(graph, **dims):
        profile = tmp_path_factory.mktemp("profile") / "launches.jsonl"
        command = ["fluorite", "bench", compile_folder(graph, "--target=cuda"), "--seconds=0"]
        settings = {
            "LD_PRELOAD": os.environ["FLUORITE_CUDASIM"],
            "CUDASIM_PROFILE": str(profile),
            "CUDASIM_SAMPLE": "8",
        }
        options = [f"--dim={name}={extent}" for name, extent in dims.items()]
        subprocess.run(command + options, env=os.environ | settings, check=True)
        return json.loads(profile.read_text().splitlines()[-1])

    return count


def assert_moves_memory_well(counts):
    assert min(counts["global_load_efficiency"], counts["global_store_efficiency"]) >= 0.8
    assert counts["shared_load_efficiency"] == counts["shared_store_efficiency"] == 1


@pytest.mark.parametrize(
    ("channels", "positions"),
    [(3, 5001), (4, 5001), (126, 1444), (720, 625), (24, 9), (128, 4), (96, 49)],
)
def test_a_transpose_is_coalesced_and_free_of_bank_conflicts(count, channels, positions):
    graph = "g (float[N, C, P] x) => (float[N, P, C] y) { y = Transpose <perm = [0, 2, 1]> (x) }"
    assert_moves_memory_well(count(graph, N=64, C=channels, P=positions))


@pytest.mark.parametrize("axis", [0, 1])
def test_a_reduction_is_coalesced_along_either_axis(count, axis):
    graph = f"g (float[N, C] x) => (float[?, ?] y) {{ y = ReduceMax <axes = [{axis}]> (x) }}"
    assert count(graph, N=4096, C=1024)["global_load_efficiency"] == 1


def test_a_wide_layer_is_mostly_multiplies(count):
    graph = """g (float[N, 128, H, W] x, float[128, 64, 4, 4] w) => (float[N, 64, ?, ?] y) {
        y = ConvTranspose <strides = [2, 2], pads = [1, 1, 1, 1]> (x, w)
    }"""
    counts = count(graph, N=2, H=64, W=64)
    assert counts["fma_share"] >= 0.75
    assert_moves_memory_well(counts)
