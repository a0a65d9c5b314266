"""Drives CMake in build/."""

from __future__ import annotations

import os

from tools.environment import BUILD, PYTHON, ROOT, exclusive, install, run

JOBS = len(os.sched_getaffinity(0))


def build(target: str) -> None:
    install()
    with exclusive(BUILD):
        if not (BUILD / "build.ninja").exists():
            launchers = [f"-DCMAKE_{name}_COMPILER_LAUNCHER=ccache" for name in ("C", "CXX")]
            python = f"-DPython_EXECUTABLE={PYTHON}"
            run("cmake", "-S", ROOT, "-B", BUILD, "-G", "Ninja", python, *launchers)
        run("cmake", "--build", BUILD, "--parallel", str(JOBS), "--target", target)
