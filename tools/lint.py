"""Runs every linter, in parallel, on the files that git tracks or would add."""

from __future__ import annotations

import json
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tools.build import JOBS
from tools.environment import BUILD, ROOT, CommandError, variables


def source_files(paths: list[str]) -> list[str]:
    listing = ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", "--", *paths]
    names = subprocess.check_output(listing, cwd=ROOT, encoding="utf-8").split("\0")
    return sorted({name for name in names if (ROOT / name).is_file()})


def clang_tidy_commands(files: list[str]) -> list[list[str]]:
    """A header is checked through the files that include it."""
    entries = json.loads((BUILD / "compile_commands.json").read_text())
    # One command per file: clang-tidy would run once for each target that compiles it.
    by_file = {Path(entry["file"]): entry for entry in entries}
    database = BUILD / "lint"
    database.mkdir(exist_ok=True)
    (database / "compile_commands.json").write_text(json.dumps(list(by_file.values())))
    compiled = [name for name in files if ROOT / name in by_file]
    return [["clang-tidy", "--quiet", "-p", str(database), name] for name in compiled]


def format_commands(native: list[str], python: list[str], fix: bool) -> list[list[str]]:
    commands = []
    if native:
        commands.append(["clang-format", *(["-i"] if fix else ["--dry-run", "-Werror"]), *native])
    if python:
        commands.append(["ruff", "check", "--quiet", *(["--fix"] if fix else []), *python])
        commands.append(["ruff", "format", "--quiet", *([] if fix else ["--check"]), *python])
    return commands


def passes(command: list[str]) -> bool:
    result = subprocess.run(
        command, cwd=ROOT, env=variables(), capture_output=True, errors="replace", check=False
    )
    if result.returncode != 0:
        print(f"--- {command[0]}\n{result.stdout}{result.stderr}", flush=True)
    return result.returncode == 0


def lint_files(paths: list[str], fix: bool) -> None:
    files = source_files(paths)
    native = [name for name in files if name.endswith((".c", ".cc", ".h"))]
    python = [name for name in files if name.endswith((".py", ".pyi")) or name == "dev"]

    # One at a time, and first, since they may be rewriting the files.
    results = [passes(command) for command in format_commands(native, python, fix)]
    analyses = ([["mypy"]] if python else []) + clang_tidy_commands(native)
    with ThreadPoolExecutor(JOBS) as pool:
        results += pool.map(passes, analyses)

    if not all(results):
        raise CommandError(f"{results.count(False)} of {len(results)} checks failed")
    print(f"{len(native)} C and C++ files and {len(python)} Python files are clean")
