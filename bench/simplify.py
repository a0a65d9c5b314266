"""Times the whole `fluorite simplify` command on graphs of several kinds and two sizes."""

import argparse
import resource
import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from numpy.typing import ArrayLike
from onnx import TensorProto, helper, numpy_helper


class Builder:
    def __init__(self) -> None:
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[TensorProto] = []

    def __call__(self, op_type: str, *inputs: str, **attributes: Any) -> str:
        name = f"v{len(self.nodes)}"
        self.nodes.append(helper.make_node(op_type, inputs, [name], name=name, **attributes))
        return name

    def constant(self, value: ArrayLike, dtype: type = np.float32) -> str:
        name = f"c{len(self.constants)}"
        self.constants.append(numpy_helper.from_array(np.asarray(value, dtype), name))
        return name

    def integers(self, value: ArrayLike) -> str:
        return self.constant(value, np.int64)

    def model(self, result: str) -> onnx.ModelProto:
        x = helper.make_tensor_value_info("x", TensorProto.FLOAT, ["N", 8, "H", "W"])
        y = helper.make_tensor_value_info(result, TensorProto.FLOAT, None)
        graph = helper.make_graph(self.nodes, "graph", [x], [y], self.constants)
        return helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 17)])


# Adds about that many nodes, and names the result.
Kind = Callable[[Builder, int], str]


def repeat(step: Callable[[Builder, str], str]) -> Kind:
    """The kind of graph that applies `step` to its own result."""

    def build(add: Builder, count: int) -> str:
        x = "x"
        while len(add.nodes) < count:
            x = step(add, x)
        return x

    return build


def irreducible(add: Builder, x: str) -> str:
    return add("Add", add("Tanh", x), x)


def redundant(add: Builder, x: str) -> str:
    x = add("Cast", add("Mul", add("Identity", x), add.constant(1)), to=TensorProto.FLOAT)
    return add("Sum", add("Transpose", add("Transpose", x)), "x", add.constant(0))


def layer(add: Builder, x: str) -> str:
    weight = add.constant(np.full((8, 8, 3, 3), 0.1))
    statistics = [add.constant(np.full(8, 0.5)) for _ in range(4)]
    x = add("BatchNormalization", add("Conv", x, weight, pads=[1] * 4), *statistics)
    return add("Relu", add("Mul", x, add.constant(2)))


def view(add: Builder, x: str) -> str:
    """As TorchScript exports x.view(n, c, h * w).relu().view(n, c, h, w)."""
    n, c, h, w = (add("Gather", add("Shape", x), add.integers(axis)) for axis in range(4))

    def reshape(x: str, extents: list[str]) -> str:
        pieces = [add("Unsqueeze", extent, add.integers([0])) for extent in extents]
        return add("Reshape", x, add("Concat", *pieces, axis=0))

    return reshape(add("Relu", reshape(x, [n, c, add("Mul", h, w)])), [n, c, h, w])


def constants(add: Builder, x: str) -> str:
    weight = add(
        "Constant", value=numpy_helper.from_array(np.full((1, 8, 8), len(add.nodes), np.float32))
    )
    mean = add("Slice", add("Sqrt", add("Transpose", weight)), *map(add.integers, ([0], [1], [1])))
    return add("Add", x, mean)


def branches(add: Builder, count: int) -> str:
    def branch(op_type: str, x: str) -> onnx.GraphProto:
        result = helper.make_tensor_value_info(f"{x}_{op_type}", TensorProto.FLOAT, None)
        node = helper.make_node(op_type, [x], [result.name])
        return helper.make_graph([node], op_type, [], [result])

    x, is_large = "x", add("Greater", add("Size", "x"), add.integers(100))
    for _ in range(count // 3):
        x = add("If", is_large, then_branch=branch("Relu", x), else_branch=branch("Tanh", x))
    return x


def fan_out(add: Builder, count: int) -> str:
    branches = [add("LeakyRelu", "x", alpha=float(k // 2)) for k in range(count // 2)]
    return add("Concat", *(add("Identity", branch) for branch in branches), axis=1)


def arithmetic(add: Builder, count: int) -> str:
    def step(add: Builder, shape: str) -> str:
        return add("Sub", add("Add", shape, shape), add("Sub", shape, add.integers(1)))

    shape = add("Shape", "x")
    while len(add.nodes) < count:
        shape = step(add, shape)
    return add("ConstantOfShape", shape)


KINDS = {
    "chain, nothing to do": repeat(irreducible),
    "chain, mostly redundant": repeat(redundant),
    "Conv and BatchNormalization": repeat(layer),
    "wide fan-out": fan_out,
    "chain of Ifs": branches,
    "computed reshapes": repeat(view),
    "one long shape formula": arithmetic,
    "constant expressions": repeat(constants),
}


def cpu_seconds(command: list[str | Path]) -> float:
    def used() -> float:
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return usage.ru_utime + usage.ru_stime

    before = used()
    subprocess.run(command, check=True)
    return used() - before


def measure(build: Kind, count: int, folder: Path, repeats: int) -> tuple[float, int]:
    """The least CPU time, and how many nodes are left."""
    source, result = folder / "model.onnx", folder / "simple.onnx"
    add = Builder()
    onnx.save(add.model(build(add, count)), source)
    seconds = min(
        cpu_seconds(["fluorite", "simplify", source, "-o", result]) for _ in range(repeats)
    )
    return seconds, len(onnx.load(result).graph.node)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--nodes", type=int, default=20_000, help="and then ten times as many")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--only", default="", help="part of a kind's name")
    options = parser.parse_args()

    print(
        f"| Graph | Nodes left | {options.nodes:,} nodes | {10 * options.nodes:,} nodes | Ratio |"
    )
    print("|---|---:|---:|---:|---:|")
    with tempfile.TemporaryDirectory() as folder:
        for name, build in KINDS.items():
            if options.only not in name:
                continue
            small, left = measure(build, options.nodes, Path(folder), options.repeats)
            large, _ = measure(build, 10 * options.nodes, Path(folder), options.repeats)
            print(
                f"| {name} | {left:,} | {small:.2f} s | {large:.2f} s | {large / small:.1f} |",
                flush=True,
            )


if __name__ == "__main__":
    main()
