"""Products of integers over their whole range, against NumPy's in int64."""

from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import fluorite

GRAPH = """
    g (uint8[N, M, K] a, int8[K, L] b, uint8[M] p, int8[L] q, int32[M, K] c, int32[K, L] d)
      => (int32[N, M, L] bytes, int32[M, L] words) {
      bytes = MatMulInteger (a, b, p, q)
      words = MatMul (c, d)
    }"""


def check(model):
    random = np.random.default_rng(0)

    def draw(dtype, *shape):
        info = np.iinfo(dtype)
        # Clipping makes the extremes common.
        numbers = random.integers(2 * info.min - 99, 2 * info.max, shape)
        return numbers.clip(info.min, info.max).astype(dtype)

    for n, m, k, columns in [(1, 1, 1, 1), (2, 13, 70, 37), (1, 3, 801, 5), (2, 2, 0, 3)]:
        feeds = {"a": draw(np.uint8, n, m, k), "b": draw(np.int8, k, columns)}
        feeds |= {"p": draw(np.uint8, m), "q": draw(np.int8, columns)}
        feeds |= {"c": draw(np.int32, m, k), "d": draw(np.int32, k, columns)}
        a, b, p, q, c, d = (x.astype(np.int64) for x in feeds.values())
        got = model.run(feeds)
        assert_array_equal(got["bytes"], (a - p[:, None]) @ (b - q))
        assert_array_equal(got["words"], (c @ d).astype(np.int32))


def test_sums_are_exact(compile_for_each, parse):
    check(compile_for_each(parse(GRAPH)))


def test_sums_are_exact_with_no_instruction_for_them(parse):
    if "avx2" not in Path("/proc/cpuinfo").read_text():
        pytest.skip("this machine has no AVX2")
    check(fluorite.compile(parse(GRAPH), "x86-64-v3"))
