"""Runs ONNX's node tests through fluorite.backend. Fails if any is wrong or crashes."""

import argparse
import collections
import json
import multiprocessing
import multiprocessing.connection
import os
import re
import sys
import traceback
from pathlib import Path
from typing import NamedTuple

import fluorite
import fluorite.backend
from node_tests import all_tests, difference

VERDICTS = ("passed", "random", "refused", "wrong", "crashed")
DEVICES = {"host": "CPU", "cuda": "CUDA"}


class Result(NamedTuple):
    verdict: str
    detail: str = ""
    fixed_inputs: tuple[str, ...] = ()  # It was compiled for the values of these.


def is_clean(refusal):
    """A fault of the compiler's own is reported too, but names nothing in the model."""
    return bool(re.match(r"(node|input|output|initializer|model|function) .*\n  cause:", refusal))


def judge(test, target):
    try:
        prepared = fluorite.backend.prepare(test.model, DEVICES[target], threads=2)
        for inputs, outputs in test.data_sets():
            if fault := difference(prepared.run(inputs), outputs, not test.is_random):
                return Result("wrong", f"output {fault}")
        if test.is_random:
            return Result("random", "its outputs have the right types and shapes")
        return Result("passed", fixed_inputs=tuple(sorted(prepared.fixed_inputs)))
    except fluorite.Error as error:
        return Result("refused" if is_clean(str(error)) else "crashed", str(error))
    except Exception:
        return Result("crashed", traceback.format_exc())


def report_to(pipe, test, target):
    pipe.send(judge(test, target))


def judge_apart(tests, target, jobs):
    """Yields each test with its result. Each has a process of its own, which a kernel may crash."""
    context = multiprocessing.get_context("fork")
    waiting, running = collections.deque(tests), {}
    while waiting or running:
        while waiting and len(running) < jobs:
            test, (receiver, sender) = waiting.popleft(), context.Pipe(duplex=False)
            process = context.Process(target=report_to, args=(sender, test, target))
            process.start()
            sender.close()
            running[receiver] = test, process
        for receiver in multiprocessing.connection.wait(list(running)):
            test, process = running.pop(receiver)
            try:
                result = receiver.recv()
            except EOFError:
                result = None
            process.join()
            yield test, result or Result("crashed", f"it ended with status {process.exitcode}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pattern", nargs="?", default="", help="a regular expression for names")
    parser.add_argument("--target", choices=DEVICES, default="host")
    parser.add_argument("--jobs", type=int, default=len(os.sched_getaffinity(0)))
    parser.add_argument("--json", type=Path, help="where to write every test's result")
    arguments = parser.parse_args()

    tests = [test for test in all_tests() if re.search(arguments.pattern, test.name)]
    results = {}
    for test, result in judge_apart(tests, arguments.target, arguments.jobs):
        results[test.name] = result
        if result.verdict != "passed":
            print(f"{result.verdict} {test.name}: {' '.join(result.detail.split())}", flush=True)

    counts = {v: sum(result.verdict == v for result in results.values()) for v in VERDICTS}
    per_value = sum(bool(result.fixed_inputs) for result in results.values())
    print(f"Of {len(tests)}: " + ", ".join(f"{n} {verdict}" for verdict, n in counts.items()) + ".")
    print(f"{per_value} passed only when compiled for the value of an input.")
    if arguments.json:
        each = {name: results[name]._asdict() for name in sorted(results)}
        summary = {"target": arguments.target, **counts, "compiled_per_value": per_value}
        arguments.json.write_text(json.dumps({**summary, "tests": each}, indent=1) + "\n")
    return 1 if counts["wrong"] or counts["crashed"] or not tests else 0


if __name__ == "__main__":
    sys.exit(main())
