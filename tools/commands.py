"""The subcommands of ./dev. To add one, write a function and list it in COMMANDS."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import NoReturn

from tools.build import JOBS, build
from tools.environment import BUILD, PYTHON, ROOT, Argument, CommandError, install_peers, variables
from tools.lint import lint_files
from tools.pack import pack_cuda


def become(*command: Argument) -> NoReturn:
    """Hands over the process, so that signals and the exit status are the command's own."""
    try:
        os.execvpe(command[0], [str(argument) for argument in command], variables())
    except OSError as error:
        raise CommandError(f"'{command[0]}' cannot be run: {error.strerror}") from error


def demo(arguments: list[str]) -> None:
    """Compile a model, call it from C, and compare it with ONNX Runtime."""
    build("product")
    become(PYTHON, ROOT / "examples" / "demo" / "demo.py", BUILD / "demo", *arguments)


def test(arguments: list[str]) -> None:
    """Run the tests. Takes CTest's options, such as -R REGEX."""
    build("all")
    options = ["--output-on-failure", "--no-tests=error", f"--parallel={JOBS}"]
    become("ctest", "--test-dir", BUILD, *options, *arguments)


def lint(arguments: list[str]) -> None:
    """Check format, lints and types, of every file or of the PATHs given. --fix mends some."""
    build("build.ninja")  # Which brings clang-tidy's compile commands up to date.
    paths = [os.path.abspath(argument) for argument in arguments if argument != "--fix"]
    lint_files(paths, fix="--fix" in arguments)


def bench(arguments: list[str]) -> None:
    """Time the workloads matching PATTERN beside other engines (6 GB). See bench/README.md."""
    build("product")
    if arguments[:1] in (["overhead"], ["tuning"]):
        become(PYTHON, ROOT / "bench" / f"{arguments[0]}.py", *arguments[1:])
    if arguments[:1] in (["exported"], ["memory"], ["models"], ["operators"]):
        become(install_peers(), ROOT / "bench" / f"{arguments[0]}.py", *arguments[1:])
    become(install_peers(), ROOT / "bench" / "compare.py", *arguments)


def pack(arguments: list[str]) -> None:
    """Write the CUDA tests and benchmark into DIR, to run on a GPU machine with no Halide."""
    if len(arguments) != 1:
        raise CommandError("usage: ./dev pack DIR")
    build("all")
    pack_cuda(Path(arguments[0]).absolute())


def execute(arguments: list[str]) -> None:
    """Run COMMAND here, with `fluorite` on PATH, in Python and in CMake's find_package."""
    if not arguments:
        raise CommandError("usage: ./dev exec COMMAND...")
    build("product")
    become(*arguments)


COMMANDS: dict[str, Callable[[list[str]], None]] = {
    "demo": demo,
    "test": test,
    "lint": lint,
    "bench": bench,
    "pack": pack,
    "exec": execute,
}


def usage() -> str:
    lines = [f"  {name:7}{command.__doc__}" for name, command in COMMANDS.items()]
    return "\n".join(["usage: ./dev SUBCOMMAND [ARGUMENT...]", "", *lines])


def main(arguments: list[str]) -> int:
    if arguments[:1] in (["-h"], ["--help"], ["help"]):
        print(usage())
        return 0
    if not arguments or arguments[0] not in COMMANDS:
        print(usage(), file=sys.stderr)
        return 2
    try:
        COMMANDS[arguments[0]](arguments[1:])
    except CommandError as error:
        print(f"error: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    return 0
