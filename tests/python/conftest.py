import subprocess

import onnx.parser
import pytest

HEADER = '<ir_version: 8, opset_import: ["" : 17]>\n'


@pytest.fixture(scope="session")
def parse():
    """Makes a ModelProto from the text of a graph."""
    return lambda graph: onnx.parser.parse_model(HEADER + graph)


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
