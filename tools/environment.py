"""Installs dependencies.toml into .dev/env, and runs commands inside that environment."""

from __future__ import annotations

import ast
import contextlib
import fcntl
import importlib.util
import os
import re
import shlex
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Union

ROOT = Path(__file__).resolve().parents[1]
BUILD = ROOT / "build"
# Resolved, so that checkouts may share one through a link: its files hold their own paths.
PREFIX = (ROOT / ".dev" / "env").resolve()
PYTHON = PREFIX / "bin" / "python"
PEERS = PREFIX / "peers"

# Its advice is for people who install into the system's Python.
QUIET_PIP = {"PIP_ROOT_USER_ACTION": "ignore", "PIP_DISABLE_PIP_VERSION_CHECK": "1"}

Argument = Union[str, Path]


class CommandError(Exception):
    """A command failed, and has already said why."""


def variables() -> dict[str, str]:
    """The caller's environment variables, with our tools and the build in front."""
    compilers = PREFIX / "bin" / f"{os.uname().machine}-conda-linux-gnu"
    halide = PREFIX.glob("lib/python3.*/site-packages/halide/lib*/cmake")
    search_paths = {
        "PATH": [BUILD / "bin", PREFIX / "bin"],
        "PYTHONPATH": [BUILD / "python"],
        "CMAKE_PREFIX_PATH": [BUILD, PREFIX, *halide],
    }
    result = {name: value for name, value in os.environ.items() if name != "PYTHONHOME"}
    for name, folders in search_paths.items():
        result[name] = os.pathsep.join(filter(None, [*map(str, folders), os.environ.get(name)]))
    return {
        **result,
        **QUIET_PIP,
        "CC": f"{compilers}-gcc",
        "CXX": f"{compilers}-g++",
        "PYTHONNOUSERSITE": "1",
        "ORT_DISABLE_TELEMETRY": "1",
        "OPENVINO_TELEMETRY_OPTOUT": "1",
    }


def run(*command: Argument, env: dict[str, str] | None = None) -> None:
    """Runs a step of set-up. Its output goes to stderr, leaving stdout to the user's command."""
    status = subprocess.call(command, cwd=ROOT, env=env or variables(), stdout=sys.stderr)
    if status != 0:
        raise CommandError(f"'{shlex.join(map(str, command))}' ended with status {status}")


@contextlib.contextmanager
def exclusive(folder: Path) -> Iterator[None]:
    """Keeps two runs of ./dev from changing `folder` at once."""
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / ".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def install() -> None:
    _install_once("conda-forge", _install_from_conda_forge)
    _install_once("pypi", lambda packages: _pip_install(PYTHON, packages))


def install_peers() -> Path:
    """Returns a Python that has the benchmark's peers, which are too large to install for all."""
    python = PEERS / "bin" / "python"

    def install_into_venv(packages: list[str]) -> None:
        run(PYTHON, "-m", "venv", "--system-site-packages", PEERS)
        _pip_install(python, packages)

    _install_once("peers", install_into_venv)
    return python


def _listed(key: str) -> list[str]:
    # tomllib is too new. An array of strings is spelled the same in TOML and Python.
    text = (ROOT / "dependencies.toml").read_text(encoding="utf-8")
    (array,) = re.findall(rf"^{key} = (\[.*?\])$", text, re.MULTILINE | re.DOTALL)
    return list(ast.literal_eval(array))


def _install_once(key: str, install_packages: Callable[[list[str]], None]) -> None:
    packages = _listed(key)
    record = PREFIX / f".installed-{key}"
    with exclusive(PREFIX):
        if record.exists() and set(packages) <= set(record.read_text().splitlines()):
            return
        print(f"Installing into {PREFIX}: {', '.join(packages)}", file=sys.stderr)
        install_packages(packages)
        record.write_text("\n".join(packages))


def _pip_install(python: Path, packages: list[str]) -> None:
    run(python, "-m", "pip", "install", "--quiet", *packages)


def _install_from_conda_forge(packages: list[str]) -> None:
    """Uses conda's solver as a library from PyPI, since the user may have no conda."""
    plain = {**os.environ, **QUIET_PIP}
    with tempfile.TemporaryDirectory() as scratch:
        python: Argument = sys.executable
        if not importlib.util.find_spec("pip"):
            run(python, "-m", "venv", Path(scratch, "venv"), env=plain)
            python = Path(scratch, "venv", "bin", "python")
        solver = Path(scratch, "solver")
        run(python, "-m", "pip", "install", "--quiet", "--target", solver, "py-rattler", env=plain)
        installer = ROOT / "tools" / "conda_install.py"
        run(python, installer, PREFIX, *packages, env={**plain, "PYTHONPATH": str(solver)})
