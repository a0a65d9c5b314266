"""Checks the random graphs of a range of seeds, and shrinks those that go wrong."""

import argparse
import sys
import time
from pathlib import Path

import onnx.reference

from case import check, difference, draw, save, shrink


def second_opinion(case, trial):
    try:
        reference = onnx.reference.ReferenceEvaluator(case.model())
        results = reference.run(None, case.arrays(case.inputs, trial))
    except Exception as error:  # It raises whatever NumPy does.
        return f"ONNX's reference cannot run it: {error}"
    pairs = zip(case.outputs, results, strict=True)
    if any(difference(case.values[name], trial, result) for name, result in pairs):
        return "ONNX's reference also differs from the oracle"
    return "ONNX's reference agrees with the oracle"


def passes(seed, targets, folder):
    case = draw(seed)
    for target in targets:
        if failure := check(case, target):
            case, failure = shrink(case, target, failure)
            stem = folder / f"seed_{seed}"
            folder.mkdir(parents=True, exist_ok=True)
            save(case, failure, stem)
            print(f"{stem}.onnxtxt, on {target}: {failure.message}")
            print(f"  {second_opinion(case, failure.trial)}", flush=True)
            return False
    return True


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("first", type=int, help="the first seed")
    parser.add_argument("count", type=int)
    parser.add_argument("--targets", nargs="+", default=["host", "cuda", "simplify"])
    parser.add_argument(
        "--failures", type=Path, default=Path("failures"), help="where to save them"
    )
    arguments = parser.parse_args()

    start, passed = time.monotonic(), 0
    for done, seed in enumerate(range(arguments.first, arguments.first + arguments.count), 1):
        passed += passes(seed, arguments.targets, arguments.failures)
        if done % 25 == 0 or done == arguments.count:
            print(f"{passed} of {done} right, after {time.monotonic() - start:.0f} s", flush=True)
    return 0 if passed == arguments.count else 1


if __name__ == "__main__":
    sys.exit(main())
