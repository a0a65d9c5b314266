"""Runs the compiler in a process of its own, so that Halide and protobuf stay out of this one."""

import os
import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path

from fluorite._native import Error

Extent = int | str | Sequence[int]

EXECUTABLE = Path(__file__).parents[2] / "bin" / "fluorite"


def dim_arguments(dims: Mapping[str, Extent] | None) -> list[str]:
    return [f"--dim={name}={_spell(extent)}" for name, extent in (dims or {}).items()]


def _spell(extent: Extent) -> str:
    if isinstance(extent, Sequence) and not isinstance(extent, str):
        return ":".join(map(str, extent))
    return str(extent)


def run_command(*arguments: str | os.PathLike[str]) -> list[str]:
    """Returns the compiler's notes."""
    try:
        result = subprocess.run(
            [EXECUTABLE, *arguments], capture_output=True, errors="replace", check=False
        )
    except OSError as error:
        raise Error(f"the compiler '{EXECUTABLE}' cannot be started: {error.strerror}") from error
    if result.returncode != 0:
        message = result.stderr.strip().removeprefix("error: ")
        raise Error(message or f"the compiler ended with status {result.returncode}")
    lines = result.stderr.splitlines()
    return [line.removeprefix("note: ") for line in lines if line.startswith("note: ")]
