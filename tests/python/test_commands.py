"""`fluorite run` and `fluorite bench`, on files that NumPy writes and reads."""

import json
import subprocess
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from onnx import TensorProto, helper

ADD = "g (float[N, M, 4] x, float[M, 4] b) => (float[N, M, 4] y) { y = Add(x, b) }"
X = np.arange(24, dtype=np.float32).reshape(2, 3, 4)


@pytest.fixture(scope="module")
def folder(compile_folder):
    return compile_folder(ADD)


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    np.save("x.npy", X)
    np.save("b.npy", X[0])


def output_of(*arguments):
    return subprocess.check_output(["fluorite", *arguments], text=True)


def error_of(*arguments):
    result = subprocess.run(["fluorite", *arguments], capture_output=True, text=True, check=False)
    assert result.returncode == 1
    assert result.stderr.startswith("error: ")
    return result.stderr


@pytest.mark.parametrize("version", [(1, 0), (2, 0)])
@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("dtype", ["<f4", ">f4"])
@pytest.mark.parametrize("batch", [0, 2])
def test_run_reads_what_numpy_saves(folder, batch, dtype, order, version):
    with open("x.npy", "wb") as file:
        np.lib.format.write_array(file, X[:batch].astype(dtype, order), version)
    output_of("run", "--input", "x=x.npy", "--input", "b=b.npy", folder, "-o", "new/out")
    assert_array_equal(np.load("new/out/y.npy"), X[:batch] + X[0], strict=True)


def test_run_takes_names_as_text(compile_folder, parse, tmp_path):
    files = {"../up": "..%2Fup.npy", "..%2Fup": "..%252Fup.npy", "n" * 300: "n" * 200 + "%-2.npy"}
    model = parse(ADD)
    model.graph.CopyFrom(
        helper.make_graph(
            [helper.make_node("Neg", ["a=b"], [name]) for name in files],
            "names",
            [helper.make_tensor_value_info("a=b", TensorProto.INT64, [])],
            [helper.make_tensor_value_info(name, TensorProto.INT64, []) for name in files],
        )
    )
    np.save("c=d.npy", np.int64(7))
    output_of("run", compile_folder(model), "--input", "a=b=c=d.npy", "-o", "out")
    written = {path.name: np.load(path).tolist() for path in (tmp_path / "out").iterdir()}
    assert written == dict.fromkeys(files.values(), -7)


@pytest.mark.parametrize(
    ("argument", "message"),
    [
        ("x", "NAME=FILE"),
        ("z=x.npy", "no such input"),
        ("b=b.npy", "given twice"),
        ("x=absent.npy", "No such file"),
        ("x=b.npy", "rank is 2"),
        ("x=cut.npy", "truncated"),
        ("x=text.npy", "not a .npy file"),
        ("x=words.npy", "not a number"),
        ("x=records.npy", "'descr'"),
    ],
)
def test_run_names_a_wrong_input_and_writes_nothing(folder, tmp_path, argument, message):
    (tmp_path / "cut.npy").write_bytes((tmp_path / "x.npy").read_bytes()[:-1])
    (tmp_path / "text.npy").write_text("1, 2, 3")
    np.save("words.npy", np.array(["a"]))
    np.save("records.npy", np.zeros(1, "f4,i4"))
    assert message in error_of("run", folder, "-i", "b=b.npy", "-i", argument, "-o", "out")
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("options", "shape"),
    [
        ([], [1, 64, 4]),
        (["--dim", "N=8", "--dim", "b.0=5", "--threads", "1"], [8, 5, 4]),
        (["--input", "b=b.npy"], [1, 3, 4]),
    ],
)
def test_bench_makes_up_the_missing_inputs(folder, options, shape):
    report = json.loads(output_of("bench", folder, "--json", "--seconds=0", *options))
    assert report["inputs"] == {"x": shape, "b": shape[1:]}
    assert 0 < report["min_seconds"] <= report["median_seconds"] <= report["p90_seconds"]


@pytest.mark.parametrize(
    ("dim", "message"),
    [("K=1", "no such free dimension"), ("N=", "NAME=EXTENT"), ("N=9999999999", "too many")],
)
def test_bench_names_a_wrong_dim(folder, dim, message):
    assert message in error_of("bench", folder, "--dim", dim)


def test_the_manual_lists_the_supported_operators():
    table = subprocess.run(["fluorite", "operators"], capture_output=True, text=True, check=True)
    manual = (Path(__file__).parents[2] / "docs/operators.md").read_text()
    assert f"\n\n{table.stdout}\n" in manual, "paste in what `fluorite operators` prints"
