"""Compiles ONNX models into native libraries, and runs them."""

from __future__ import annotations

import os
import tempfile
import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from fluorite._command import Extent, dim_arguments, run_command
from fluorite._native import Error, Model

if TYPE_CHECKING:
    import numpy as np
    import onnx

__all__ = ["Error", "Model", "TensorInfo", "compile", "load"]


class TensorInfo(NamedTuple):
    """An input or output of a model."""

    name: str
    dtype: np.dtype[Any]
    shape: tuple[int | str, ...]  # Text where the extent is not fixed: "batch" or "2*H - 1".
    optional: bool  # An input that has a default value.


def load(folder: str | os.PathLike[str], threads: int | None = None, *, device: int = 0) -> Model:
    """Opens a folder that `fluorite compile` wrote.

    `threads` share each run, by default one per CPU. `device` is a CUDA model's ordinal.
    """
    return Model(folder, threads or 0, device)


def compile(
    model: str | os.PathLike[str] | onnx.ModelProto,
    target: str = "host",
    dims: Mapping[str, Extent] | None = None,
    threads: int | None = None,
    tuning: str | os.PathLike[str] | None = None,
    scheduler: str | None = None,
) -> Model:
    """Compiles a model, given as a .onnx or .onnxtxt file or a ModelProto, and loads it.

    `dims` maps a symbol, or an input's axis such as "x.2", to a fixed extent or to
    (least, typical, most). `tuning` is a file that `fluorite tune` wrote. `scheduler` names one
    of Halide's autoschedulers, as `--scheduler` does. The compiler's notes become warnings.
    """
    # A loaded model needs none of its files.
    with tempfile.TemporaryDirectory(prefix="fluorite-") as scratch:
        source = _as_file(model, Path(scratch))
        output = Path(scratch, "compiled")
        options = [f"--target={target}", *dim_arguments(dims)]
        if tuning is not None:
            options.append(f"--tuning={os.fspath(tuning)}")
        if scheduler is not None:
            options.append(f"--scheduler={scheduler}")
        for note in run_command("compile", source, "-o", output, *options):
            warnings.warn(note, stacklevel=2)
        return load(output, threads)


def _as_file(model: str | os.PathLike[str] | onnx.ModelProto, scratch: Path) -> Path:
    if isinstance(model, (str, os.PathLike)):
        return Path(model).absolute()  # So that it cannot be taken for an option.
    if not hasattr(model, "SerializeToString"):
        raise TypeError(f"expected a path or an onnx.ModelProto, not {type(model).__name__}")
    path = scratch / "model.onnx"
    path.write_bytes(model.SerializeToString())
    return path
