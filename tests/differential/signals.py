"""Spectra and diagonals. Each function adds a valid node of `op`, or raises InvalidError."""

import numpy as np

from builder import TRIALS, require, require_not_empty


def real_signal(g, ranks):
    if g.chance(0.3):
        g.input([g.extent() for _ in range(g.choice(ranks))])
    x = g.pick("f", lambda value: value.dtype == np.float32, ranks)
    require_not_empty(x)
    return g.node("Unsqueeze", x, g.integers([-1]))


def exact_transform(x, length, axis, inverse):
    numbers = x.astype(np.float64) @ [1, 1j][: x.shape[-1]]
    return (np.fft.ifft if inverse else np.fft.fft)(numbers, length, axis)


def as_parts(spectrum):
    return np.stack([spectrum.real, spectrum.imag], axis=-1).astype(np.float32)


def dft(g, op):
    """NumPy is the oracle, since ONNX Runtime's own rounding errors grow with the length."""
    x = real_signal(g, range(2, 4))
    axis, inverse = g.randrange(x.rank - 1), g.randint(0, 1)
    length = g.choice([None, None, 1, 6, 15, 70])
    onesided = int(not inverse and g.chance(0.5))

    def oracle(trial):
        spectrum = exact_transform(x.arrays[trial], length, axis, inverse)
        kept = spectrum.shape[axis] // 2 + 1 if onesided else spectrum.shape[axis]
        return [as_parts(spectrum.take(range(kept), axis))]

    operands = [x, length and g.integers(length)]
    options = {"inverse": inverse, "onesided": onesided, "rounds": True, "oracle": oracle}
    if g.opset < 20:
        g.node(op, *operands, axis=axis, **options)
    else:
        g.node(op, *operands, g.integers(axis), **options)


def stft(g, op):
    x, length = real_signal(g, [2]), g.choice([1, 2, 4, 5])
    require([x.arrays[trial].shape[1] >= length for trial in TRIALS])
    window = g.parameter([length]) if g.chance(0.7) else None
    step = g.integers(g.randint(1, 3))
    g.node(op, x, step, window, g.integers(length), onesided=g.randint(0, 1), rounds=True)


def mel_weight_matrix(g, op):
    sizes = [g.randint(1, 9), g.choice([16, 25, 64]), 8000]
    edges = [g.choice([0, 133]), g.choice([2500, 4000])]
    g.node(op, *map(g.integers, sizes), *(g.constant(x, np.float32) for x in edges), rounds=True)


def trilu(g, op):
    edge = g.integers(g.randint(-3, 3)) if g.chance(0.7) else None
    g.node(op, g.pick(ranks=range(2, 6)), edge, upper=g.randint(0, 1))


def eye_like(g, op):
    g.node(
        op,
        g.pick("fi", ranks=[2]) if g.chance(0.5) else g.input([g.extent(), 3]),
        k=g.randint(-2, 2),
    )
