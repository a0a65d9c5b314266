"""Pools and resampling. Each function adds a valid node of `op`, or raises InvalidError."""

import numpy as np

from builder import TRIALS, require, require_not_empty
from layers import require_room_for_window, windows


def images(g, ranks=(3, 4, 5)):
    x = g.pick("f", lambda value: value.dtype == np.float32, ranks)
    require_not_empty(x)
    return x


def pool(g, op):
    x = images(g)
    taps, strides, dilations = windows(g, x.rank - 2)
    if g.chance(0.1):
        taps[g.randrange(len(taps))] = 17
    attributes = {"kernel_shape": taps, "strides": strides, "dilations": dilations}
    # ONNX Runtime would pad by a negative amount, and it gives dilated windows too little.
    if g.chance(0.2) and max(dilations) == 1 and min(np.subtract(taps, strides)) >= 0:
        attributes["auto_pad"] = g.choice(["SAME_UPPER", "SAME_LOWER", "VALID"])
    else:
        attributes["pads"] = [g.randrange(k) if g.chance(0.5) else k // 2 for k in 2 * taps]
        attributes["ceil_mode"] = g.randint(0, 1)
    require_room_for_window(x, taps, attributes)
    # A dilated window could miss a short input altogether.
    require([all(np.array(x.arrays[trial].shape[2:]) >= dilations) for trial in TRIALS])

    if op == "AveragePool":
        g.node(op, x, rounds=True, count_include_pad=g.randint(0, 1), **attributes)
    elif op == "LpPool":
        g.node(op, x, rounds=True, p=g.choice([1, 2, 2, 3]), **attributes)
    elif x.exact and g.chance(0.3):
        g.node_with_outputs(2, op, x, storage_order=g.randint(0, 1), **attributes)
    else:
        g.node(op, x, **attributes)


def global_pool(g, op):
    order = {"p": g.choice([1, 2, 3])} if op == "GlobalLpPool" else {}
    g.node(op, images(g), rounds=op != "GlobalMaxPool", **order)


def lrn(g, op):
    g.node(op, images(g, [4]), size=g.choice([1, 3, 5]), alpha=0.5, rounds=True)


def resize(g, op):
    mode = g.choice(["nearest", "nearest", "linear", "linear", "cubic"])
    x = images(g, [4] if mode == "cubic" else (3, 4, 5))
    axes = list(range(2, x.rank))
    origins = ["half_pixel", "half_pixel_symmetric", "pytorch_half_pixel", "asymmetric"]
    origin = g.choice([*origins[:: 1 if g.opset > 18 else 2], "align_corners"])
    attributes = {"mode": mode, "axes": axes, "coordinate_transformation_mode": origin}
    if mode == "nearest":
        roundings = ["round_prefer_floor", "round_prefer_ceil", "floor", "ceil"]
        attributes["nearest_mode"] = g.choice(roundings)
    elif mode == "cubic":
        attributes |= {"cubic_coeff_a": g.choice([-0.5, -0.75]), "exclude_outside": g.randint(0, 1)}

    scales = sizes = None
    if g.chance(0.6):
        scales = g.constant(g.choices([2, 2, 2, 3, 0.5, 0.6, 1.5, 2.7], k=len(axes)), np.float32)
    else:
        sizes = g.integers([g.randint(1, 12) for _ in axes])
    y = g.node(op, x, None, scales, sizes, rounds=mode != "nearest", **attributes)
    require_not_empty(y)
    # ONNX Runtime copies an input whose shape is unchanged, whatever the scales.
    require([x.arrays[trial].shape != y.arrays[trial].shape for trial in TRIALS])
