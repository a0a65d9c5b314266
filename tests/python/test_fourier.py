"""Transforms long enough to be factored, against NumPy's in float64."""

import numpy as np
import pytest

import fluorite

# A sum of 2000 terms of one size is good to about the root of that many roundings.
TOLERANCE = 45 * 2.0**-24


def assert_is_spectrum(got, wanted):
    assert got.shape == (*wanted.shape, 2)
    assert np.linalg.norm(got @ [1, 1j] - wanted) <= TOLERANCE * np.linalg.norm(wanted)


def test_length_that_is_known_only_at_run_time(compile_for_each, parse):
    model = compile_for_each(
        parse("g (float[N, L, 2] x) => (float[N, L, 2] y) { y = DFT <inverse = 1> (x) }")
    )
    for shape in [(1, 1), (3, 7), (2, 97), (1, 360), (0, 8)]:
        x = np.random.default_rng(0).normal(size=(*shape, 2)).astype(np.float32)
        assert_is_spectrum(model.run({"x": x})["y"], np.fft.ifft(x @ [1, 1j]))


def test_frames_of_a_factored_length(compile_for_each, parse):
    model = compile_for_each(
        parse("""
        g (float[N, L, 1] x, float[150] window) => (float[N, ?, 76, 2] y) <int64 step = {40}> {
          y = STFT (x, step, window)
        }""")
    )
    window = np.hanning(150).astype(np.float32)
    for shape in [(1, 150), (2, 311)]:
        x = np.random.default_rng(0).normal(size=shape).astype(np.float32)
        frames = np.lib.stride_tricks.sliding_window_view(x.astype(np.float64), 150, 1)[:, ::40]
        y = model.run({"x": x[..., None], "window": window})["y"]
        assert_is_spectrum(y, np.fft.rfft(frames * window))


@pytest.mark.parametrize("length", [1031, 4200])
def test_prime_length_and_one_of_three_factors(parse, length):
    model = fluorite.compile(
        parse(f"""
        g (float[1, L, 1] x) => (float[1, ?, 2] y) <int64 n = {{{length}}}> {{
          y = DFT <onesided = 1> (x, n)
        }}""")
    )
    x = np.random.default_rng(0).normal(size=(1, 2000)).astype(np.float32)
    assert_is_spectrum(
        model.run({"x": x[..., None]})["y"], np.fft.rfft(x.astype(np.float64), length)
    )


def test_steady_signal_has_a_phase_in_every_bin(parse):
    model = fluorite.compile(
        parse("""g (float[N, L] x, float[20] window) => (float[N, ?, 11, 2] y) <int64 step = {5}> {
          y = STFT (x, step, window)
        }""")
    )
    window = np.hanning(21)[:-1].astype(np.float32)
    x = np.random.default_rng(0).normal(size=(1000, 1)).astype(np.float32).repeat(20, 1)
    y = model.run({"x": x, "window": window})["y"]
    assert_is_spectrum(y, np.fft.rfft(x[:, None].astype(np.float64) * window))
    assert y.any(axis=-1).all()
