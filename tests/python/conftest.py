import ctypes
import os
import subprocess
import sys
from pathlib import Path

import onnx.parser
import pytest

import fluorite

HEADER = '<ir_version: 8, opset_import: ["" : {}]>\n'


@pytest.fixture(scope="session")
def parse():
    """Makes a ModelProto from the text of a graph."""
    return lambda graph, opset=17: onnx.parser.parse_model(HEADER.format(opset) + graph)


@pytest.fixture(scope="session")
def compile_folder(parse, tmp_path_factory):
    """Compiles a graph's text or a ModelProto with the command line, and gives the folder."""

    def compile_folder(model, *options, folder=None):
        scratch = tmp_path_factory.mktemp("model")
        source, folder = scratch / "model.onnx", folder or scratch / "compiled"
        onnx.save(parse(model) if isinstance(model, str) else model, source)
        subprocess.run(["fluorite", "compile", source, "-o", folder, *options], check=True)
        return folder

    return compile_folder


@pytest.fixture(scope="session")
def simplify(parse, tmp_path_factory):
    """Simplifies a graph's text, a ModelProto or a file, and gives the checked ModelProto."""
    scratch = tmp_path_factory.mktemp("simplify")

    def simplify(model, *options):
        source, result = scratch / "model.onnx", scratch / "simple.onnx"
        if isinstance(model, Path):
            source = model
        else:
            onnx.save(parse(model) if isinstance(model, str) else model, source)
        subprocess.run(["fluorite", "simplify", source, "-o", result, *options], check=True)
        onnx.checker.check_model(result, full_check=True)
        return onnx.load(result)

    return simplify


@pytest.fixture(scope="session")
def open_in_ort():
    """Makes a function from feeds to named outputs. ONNX Runtime's own rewrites stay out of it."""
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads, options.log_severity_level = 1, 3

    def open_in_ort(model):
        session = onnxruntime.InferenceSession(model.SerializeToString(), options)
        names = [output.name for output in session.get_outputs()]
        return lambda feeds: dict(zip(names, session.run(names, feeds), strict=True))

    return open_in_ort


@pytest.fixture(scope="session")
def driver():
    """The machine's CUDA driver if it has a device, and otherwise the simulator."""
    # Asked in another process, since a driver with no device could not be unloaded from this one.
    probe = "import ctypes, sys; sys.exit(ctypes.CDLL('libcuda.so.1').cuInit(0))"
    probed = subprocess.run([sys.executable, "-c", probe], capture_output=True, check=False)
    path = "libcuda.so.1" if probed.returncode == 0 else os.environ["FLUORITE_CUDASIM"]
    driver, context = ctypes.CDLL(path), ctypes.c_void_p()
    assert driver.cuInit(0) == 0
    assert driver.cuDevicePrimaryCtxRetain(ctypes.byref(context), 0) == 0
    assert driver.cuCtxSetCurrent(context) == 0
    return driver


@pytest.fixture(params=["host", "cuda"])
def compile_for_each(request):
    """Compiles a ModelProto. A test that uses this runs once for each target."""
    if request.param == "cuda":
        request.getfixturevalue("driver")
    return lambda model: fluorite.compile(model, request.param)
