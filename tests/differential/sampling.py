"""Pools and resampling. Each function adds a valid node of `op`, or raises InvalidError."""

import math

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


def max_unpool(g, op):
    x = g.input([g.symbols["N"], 2, *(tuple(2 * n for n in g.extent()) for _ in range(2))])
    require_not_empty(x)
    window = {"kernel_shape": [2] * (x.rank - 2), "strides": [2] * (x.rank - 2)}
    g.node(op, *g.node_with_outputs(2, "MaxPool", x, **window), **window)


def col2im(g, op):
    rank = g.choice([2, 2, 3])
    taps, strides, dilations = windows(g, rank)
    blocks = [g.randint(1, 4) for _ in taps]
    # ONNX Runtime misplaces padded blocks of rank 3.
    pads = [g.randint(0, 1) if rank == 2 else 0 for _ in 2 * taps]
    axes = zip(blocks, taps, strides, dilations, pads[:rank], pads[rank:], strict=True)
    image = [(n - 1) * s + (k - 1) * d + g.randint(1, s) - b - e for n, k, s, d, b, e in axes]
    require(min(image) > 0)
    x = g.input([g.symbols["N"], g.randint(1, 2) * math.prod(taps), math.prod(blocks)])
    require_not_empty(x)
    attributes = {"strides": strides, "dilations": dilations, "pads": pads}
    g.node(op, x, g.integers(image), g.integers(taps), **attributes)


def grid_sample(g, op):
    mode = g.choice(["linear", "linear", "nearest", "cubic"])
    x = images(g, [4] if g.opset < 20 or mode == "cubic" else [4, 5])
    with g.aside():
        grid = g.input([x.shape[0], *(g.extent() for _ in x.shape[2:]), x.rank - 2])
    require_not_empty(grid)
    attributes = {
        "mode": f"bi{mode}" if g.opset < 20 and mode != "nearest" else mode,
        "padding_mode": g.choice(["zeros", "border", "reflection"]),
        "align_corners": g.randint(0, 1),
    }
    g.node(op, x, grid, rounds=mode != "nearest", **attributes)


def deform_conv(g, op):
    require(g.opset >= 19)
    taps, strides, dilations = windows(g, 2)
    groups, offset_groups, pads = g.randint(1, 2), g.randint(1, 2), [g.randint(0, 2)] * 4
    x = g.input([g.symbols["N"], 4, g.extent(), g.extent()])
    require_not_empty(x)
    attributes = {"strides": strides, "dilations": dilations, "pads": pads}
    require_room_for_window(x, taps, attributes)
    outputs = [
        tuple((n + 2 * pads[0] - (k - 1) * d - 1) // s + 1 for n in extent)
        for extent, k, s, d in zip(x.shape[2:], taps, strides, dilations, strict=True)
    ]
    points = offset_groups * math.prod(taps)
    offsets = g.input([x.shape[0], 2 * points, *outputs])
    mask = g.input([x.shape[0], points, *outputs]) if g.chance(0.5) else None
    weight = g.parameter([6, 4 // groups, *taps], least=-1, most=1)
    bias = g.parameter([6]) if g.chance(0.5) else None
    attributes |= {"group": groups, "offset_group": offset_groups}
    g.node(op, x, weight, offsets, bias, mask, rounds=True, **attributes)


def pool_regions(g, op):
    x, count = images(g, [4]), g.extent()
    require([n > 0 for n in count])
    starts = [g.data([n, 2], np.float32, -2, 6) for n in count]
    boxes = [np.hstack([xy, xy + g.data(xy.shape, np.float32, 0, 12)]) for xy in starts]
    owners = [g.numbers.integers(0, most, n) for most, n in zip(x.shape[0], count, strict=True)]
    bins, scale = [g.choice([1, 2, 4]), g.choice([1, 2, 8])], g.choice([1.0, 0.5])
    if op == "MaxRoiPool":
        rows = [
            np.column_stack(pair).astype(np.float32) for pair in zip(owners, boxes, strict=True)
        ]
        g.node(op, x, g.input_of(rows), pooled_shape=bins, spatial_scale=scale)
        return
    attributes = {
        "coordinate_transformation_mode": g.choice(["half_pixel", "output_half_pixel"]),
        "mode": g.choice(["avg", "avg", "max"]),
        "sampling_ratio": g.choice([0, 0, 1, 2]),
        "spatial_scale": scale,
    }
    attributes |= {"output_height": bins[0], "output_width": bins[1]}
    g.node(op, x, g.input_of(boxes), g.input_of(owners), rounds=True, **attributes)
