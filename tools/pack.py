"""Packs the CUDA tests and benchmark into a folder that runs on a GPU machine with no Halide."""

from __future__ import annotations

import re
import shutil
import subprocess
import tempfile
from pathlib import Path

from tools.environment import BUILD, PREFIX, PYTHON, ROOT, CommandError, run, variables

# Those that link neither Halide nor ONNX.
TESTS = ["cases_test", "kernels_test"]
CUDA_TESTS_ONLY = "--gtest_filter=*/cuda*"
SIZE_LIMIT_MB = 50


def pack_cuda(destination: Path) -> None:
    if destination.exists():
        raise CommandError(f"'{destination}' already exists; name a new folder")
    destination.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=destination.parent) as scratch:
        folder = Path(scratch, "pack")
        _add_tests(folder)
        _add_benchmark(folder)
        _add_extension_sources(folder / "extension")
        _add_shared_libraries(folder)
        shutil.copy(ROOT / "tools" / "pack_run.sh", folder / "run")
        _slim(folder)

        megabytes = sum(file.stat().st_size for file in folder.rglob("*")) / 1e6
        if megabytes > SIZE_LIMIT_MB:
            raise CommandError(f"the pack is {megabytes:.0f} MB; the limit is {SIZE_LIMIT_MB} MB")
        folder.rename(destination)
    print(f"Packed {megabytes:.0f} MB. Copy {destination} to a GPU machine and start its ./run")


def _add_tests(folder: Path) -> None:
    """Runs the tests once, so that they record all that they ask of the compiler."""
    shutil.copytree(ROOT / "tests" / "cases", folder / "cases")
    (folder / "tests").mkdir()
    with tempfile.TemporaryDirectory() as recordings:
        recording = {**variables(), "FLUORITE_TEST_RECORD": recordings}
        for name in TESTS:
            run(BUILD / "tests" / name, CUDA_TESTS_ONLY, "--gtest_brief=1", env=recording)
            shutil.copy(BUILD / "tests" / name, folder / "tests")
        _slim(Path(recordings))
        # Mostly PTX, which is text.
        shutil.make_archive(str(folder / "recordings"), "gztar", recordings)


def _add_benchmark(folder: Path) -> None:
    sources_only = shutil.ignore_patterns("__pycache__")
    shutil.copytree(ROOT / "bench", folder / "bench", ignore=sources_only)
    shutil.copytree(BUILD / "python", folder / "python", ignore=sources_only)
    with tempfile.TemporaryDirectory() as models:
        run(PYTHON, ROOT / "bench" / "compare.py", "^(gather|conv_transpose)/", "--export", models)
        for model in sorted(Path(models).iterdir()):
            library = folder / "libraries" / model.stem
            run(BUILD / "bin" / "fluorite", "compile", model, "-o", library, "--target", "cuda")


def _add_extension_sources(folder: Path) -> None:
    """The built extension suits one version of Python, and PyTorch there may have another."""
    (nanobind,) = PREFIX.glob("lib/python3.??/site-packages/nanobind")
    for source in [
        *(ROOT / room for room in ("loader", "python", "runtime")),
        *(PREFIX / "include" / library for library in ("dlpack", "fmt", "nlohmann")),
        *(nanobind / part for part in ("include/nanobind", "ext/robin_map/include/tsl", "src")),
    ]:
        shutil.copytree(source, folder / source.name)


def _add_shared_libraries(folder: Path) -> None:
    """Takes what the programs load from our environment, which leaves only glibc to the machine."""
    programs = [*(folder / "tests").iterdir(), *(folder / "python").rglob("*.so")]
    listing = subprocess.check_output(["ldd", *programs], encoding="utf-8")
    (folder / "lib").mkdir()
    for name, path in set(re.findall(r"(\S+) => (/.*) \(0x", listing)):
        if PREFIX in Path(path).resolve().parents:
            shutil.copy(path, folder / "lib" / name)


def _slim(folder: Path) -> None:
    for archive in list(folder.rglob("*.a")):
        archive.unlink()
    strip = variables()["CC"].rpartition("gcc")[0] + "strip"
    run(strip, "--strip-unneeded", *folder.glob("tests/*"), *folder.rglob("*.so*"))
