"""Derives the constants in generators/math/, and prints them.

./dev exec python tools/fit_polynomials.py
"""

from __future__ import annotations

import math
from fractions import Fraction
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

if TYPE_CHECKING:
    from collections.abc import Callable

    from numpy.typing import NDArray

    Reals = NDArray[np.float64]

erf, erfc = np.vectorize(math.erf), np.vectorize(math.erfc)


class Fit(NamedTuple):
    """Makes `weight(x) * (P(x) - target(x))` as small as it can be between `low` and `high`."""

    name: str
    terms: int
    low: float
    high: float
    target: Callable[[Reals], Reals]
    weight: Callable[[Reals], Reals]
    stored_as: type[np.float32 | np.float64] = np.float32


def odd(name: str, terms: int, high: float, f: Callable[[Reals], Reals]) -> Fit:
    """f(x) = x + x³ P(x²), by relative error."""
    return Fit(
        name,
        terms,
        0,
        high**2,
        lambda z: (f(z**0.5) / z**0.5 - 1) / z,
        lambda z: z**1.5 / f(z**0.5),
    )


def tangent(name: str, terms: int, low: float, high: float, f: Callable[[Reals], Reals]) -> Fit:
    """f(x) = x + x² P(x), by relative error."""
    return Fit(name, terms, low, high, lambda x: (f(x) - x) / x**2, lambda x: x**2 / abs(f(x)))


FITS = [
    tangent("expm1", 5, -0.3467, 0.3467, np.expm1),
    tangent("log1p", 9, 0.5**0.5 - 1, 2**0.5 - 1, np.log1p),
    odd("sin", 3, math.pi / 4, np.sin),
    odd("asin", 5, 0.5, np.arcsin),
    odd("atan", 8, 1, np.arctan),
    Fit("cos", 4, 0, (math.pi / 4) ** 2, lambda z: (np.cos(z**0.5) - 1) / z, lambda z: z),
    Fit("erf, near", 7, 0, 1, lambda z: erf(z**0.5) / z**0.5 - 1, lambda z: z**0.5 / erf(z**0.5)),
    Fit("erf, far", 8, 0, 3, lambda t: erfc(t + 1) ** 0.25, lambda t: 4 * erfc(t + 1) ** 0.75),
    Fit(
        "log2",
        5,
        0,
        (3 - 8**0.5) ** 2,
        lambda z: 2 / math.log(2) * np.arctanh(z**0.5) / z**0.5,
        lambda z: np.full_like(z, math.log(2) / 2),
        np.float64,
    ),
    Fit("exp2", 7, -0.5, 0.5, lambda x: np.expm1(x * math.log(2)) / x, abs, np.float64),
]


def minimax(basis: Reals, wanted: Reals) -> Reals:
    """Lawson's iteration: least squares, weighted ever more towards the points of worst error."""
    emphasis = np.ones_like(wanted)
    for _ in range(300):
        root = np.sqrt(emphasis)
        solution = np.linalg.lstsq(basis * root[:, None], wanted * root, rcond=None)[0]
        emphasis *= abs(basis @ solution - wanted)
        emphasis = emphasis / emphasis.max() + 1e-12
    return np.asarray(solution, np.float64)


def solve(fit: Fit) -> tuple[list[str], float]:
    """Rounds one coefficient at a time, and lets the later ones make up for it."""
    chebyshev = np.cos(np.pi * (np.arange(400) + 0.5) / 400)
    x = fit.low + (fit.high - fit.low) * (chebyshev + 1) / 2
    basis = np.vander(x, fit.terms, increasing=True) * fit.weight(x)[:, None]
    residual = fit.target(x) * fit.weight(x)
    coefficients = []
    for term in range(fit.terms):
        rounded = fit.stored_as(minimax(basis[:, term:], residual)[0])
        residual -= float(rounded) * basis[:, term]
        coefficients.append(str(rounded))
    return coefficients, float(abs(residual).max())


def turns_per_radian() -> list[float]:
    """1/2π as five parts of 29 bits, whose products with a float32 are exact, and the rest."""

    def arctan_of_inverse(n: int) -> Fraction:
        return sum(
            (Fraction((-1) ** k, (2 * k + 1) * n ** (2 * k + 1)) for k in range(70)), Fraction()
        )

    rest = 1 / (32 * arctan_of_inverse(5) - 8 * arctan_of_inverse(239))  # By Machin's formula.
    parts = []
    for part in range(1, 6):
        unit = Fraction(1, 2 ** (2 + 29 * part))
        parts.append(float(rest // unit * unit))
        rest %= unit
    return [*parts, float(rest)]


def main() -> None:
    for fit in FITS:
        coefficients, error = solve(fit)
        print(f"{fit.name}, within 2^{math.log2(error):.1f}: {{{', '.join(coefficients)}}}")
    print(f"1/2π: {{{', '.join(part.hex() for part in turns_per_radian())}}}")


if __name__ == "__main__":
    main()
