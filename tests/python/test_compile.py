import subprocess
import sys

import numpy as np
import onnx
import pytest
from numpy.testing import assert_array_equal

import fluorite

NEG = "g (float[N] x) => (float[N] y) { y = Neg(x) }"
ABS = "g (float[N] x) => (float[N] y) { y = Abs(x) }"
X = np.float32([-1, 2, -3])


@pytest.mark.parametrize("name", ["-model.onnx", "a model.onnxtxt"])
def test_compiles_a_file(parse, tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    onnx.save(parse(NEG), name, format="onnxtxt" if name.endswith("txt") else "protobuf")
    assert_array_equal(fluorite.compile(name).run({"x": X})["y"], -X)


@pytest.mark.parametrize("extent", [3, (1, 2, 3), "1:2:3"])
def test_passes_dims_on(parse, extent):
    model = fluorite.compile(parse(NEG), dims={"N": extent})
    assert_array_equal(model.run({"x": X})["y"], -X)
    with pytest.raises(fluorite.Error):
        model.run({"x": np.zeros(4, np.float32)})


def test_keeps_metadata(parse):
    proto = parse(NEG)
    onnx.helper.set_model_props(proto, {"rate": "22050"})
    assert fluorite.compile(proto).metadata["rate"] == "22050"


def test_raises_the_compilers_message(parse, tmp_path):
    with pytest.raises(fluorite.Error, match="StringNormalizer"):
        fluorite.compile(parse("g (string[N] x) => (string[N] y) { y = StringNormalizer(x) }"))
    with pytest.raises(fluorite.Error, match=r"absent\.onnx"):
        fluorite.compile(tmp_path / "absent.onnx")


def test_loads_what_the_folder_holds_now(compile_folder):
    folder = compile_folder(NEG)
    first = fluorite.load(folder)
    second = fluorite.load(compile_folder(ABS, folder=folder))
    assert_array_equal(first.run({"x": X})["y"], -X)
    assert_array_equal(second.run({"x": X})["y"], abs(X))


@pytest.mark.parametrize(
    ("pattern", "contents", "message"),
    [
        ("fluorite.json", None, "no readable fluorite.json"),
        ("fluorite.json", b"{", "damaged"),
        ("fluorite.json", b'{"format": 99}', "format 99"),
        ("*.so", None, r"\.so cannot be loaded"),
        ("*.so", b"text", r"\.so cannot be loaded"),
        ("*.weights", b"FLUORITE", "truncated"),
    ],
)
def test_names_a_damaged_file(compile_folder, pattern, contents, message):
    (path,) = compile_folder(NEG).glob(pattern)
    path.unlink()
    if contents:
        path.write_bytes(contents)
    with pytest.raises(fluorite.Error, match=message):
        fluorite.load(path.parent)


def test_keeps_the_compilers_libraries_out_of_the_process():
    script = "import fluorite; print(open('/proc/self/maps').read())"
    mapped = subprocess.check_output([sys.executable, "-c", script], text=True)
    assert "_native" in mapped
    assert "libHalide" not in mapped and "protobuf" not in mapped
