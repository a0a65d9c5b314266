"""Each function adds a valid node of the operator `op`, or raises InvalidError."""

import numpy as np

from builder import TRIALS, fixed, require, require_not_empty
from elementwise import is_exact
from operands import axes_of, axis_of, broadcastable
from oracle import transposed_convolution


def activations(g, ranks=(3, 3, 4, 4, 4, 5), channels_at=1):
    """A batch of float32 images with a fixed number of channels."""

    def suits(value):
        return value.dtype == np.float32 and value.rank in ranks and fixed(value.shape[channels_at])

    if any(map(suits, g.operands)) and g.chance(0.9):
        return g.pick(where=suits)
    shape = [g.symbols["N"], *(g.extent() for _ in range(g.choice(ranks) - 2))]
    shape.insert(channels_at % (len(shape) + 1), g.choice([1, 2, 3, 4, 6, 8, 16, 19]))
    return g.input(shape)


def layer_sizes(g, channels):
    """The number of groups, and of features in each."""
    groups = g.choice([1, 1, 1, channels, *(k for k in (2, 3) if channels % k == 0)])
    return groups, g.choice([1, 1, 2, 3] if groups > 1 else [1, 2, 3, 4, 7, 8, 16, 18])


def windows(g, rank):
    if g.chance(0.2):
        return [1] * rank, [1] * rank, [1] * rank
    draws = ([1, 2, 3, 3, 3, 4, 5][: 7 if rank < 3 else 3], [1, 1, 2, 2, 3], [1, 1, 1, 2])
    if g.chance(0.5):
        return ([g.choice(values)] * rank for values in draws)
    return ([g.choice(values) for _ in range(rank)] for values in draws)


def require_images(*values):
    """Only a batch may be empty."""
    require([all(0 not in value.arrays[trial].shape[1:] for value in values) for trial in TRIALS])


def convolution(g, op, x=None):
    x = x or activations(g)
    require_images(x)
    channels, rank = fixed(x.shape[1]), x.rank - 2
    require(channels is not None)
    groups, features = layer_sizes(g, channels)
    taps, strides, dilations = windows(g, rank)
    attributes = {"group": groups, "strides": strides, "dilations": dilations}
    pads = [g.randint(0, k - 1) if g.chance(0.5) else k // 2 for k in 2 * taps]
    if g.chance(0.2) and max(dilations) == 1:  # ONNX Runtime takes no other with SAME.
        attributes["auto_pad"] = g.choice(["SAME_UPPER", "SAME_LOWER", "VALID"])
    else:
        attributes["pads"] = pads

    if op == "Conv":
        shape = [groups * features, channels // groups, *taps]
        require_room_for_window(x, taps, attributes)
    else:
        shape = [channels, features, *taps]
        attributes["output_padding"] = [g.choice([0, g.randrange(stride)]) for stride in strides]
    weight = g.parameter(shape, least=-1, most=1)
    bias = g.parameter([groups * features]) if g.chance(0.6) else None
    # A fast algorithm may round where the plain sum would not.
    y = g.node(op, x, weight, bias, rounds=True, **attributes)
    require_images(y)
    return y


def require_room_for_window(x, taps, attributes):
    """ONNX Runtime rounds a slightly negative extent up to one output."""
    if attributes.get("auto_pad", "").startswith("SAME"):
        return
    pads = attributes.get("pads", [0] * 2 * len(taps))
    for axis, (k, dilation) in enumerate(zip(taps, attributes["dilations"], strict=True)):
        padding = sum(pads[axis :: len(taps)])
        require([n + padding > (k - 1) * dilation for n in x.shape[2 + axis]])


def paddle_convolution(g, op):
    rank = 3 if "3d" in op else 2
    channels_at = g.choice([1, -1])
    x = activations(g, [rank + 2], channels_at)
    require_images(x)
    channels = fixed(x.shape[channels_at])
    groups, features = layer_sizes(g, channels)
    taps, strides, dilations = windows(g, rank)
    pads = [(g.randrange(k), g.randrange(k)) for k in taps]
    extra = [g.randrange(stride) for stride in strides]
    weight = g.parameter([channels, features, *taps], least=-1, most=1)
    bias = [g.parameter([groups * features])] if "bias" in op else []

    def oracle(trial):
        image = np.moveaxis(x.arrays[trial], channels_at, 1)
        y = transposed_convolution(
            image, weight.arrays[trial], strides, dilations, groups, pads, extra
        )
        y = y + sum(b.arrays[trial].reshape(-1, *[1] * rank) for b in bias)
        return [np.ascontiguousarray(np.moveaxis(y, 1, channels_at))]

    layout = "NC" + "DHW"[-rank:] if channels_at == 1 else "N" + "DHW"[-rank:] + "C"
    attributes = {"strides": strides, "dilations": dilations, "groups": groups}
    attributes |= {"paddings": sum(pads, ()), "output_padding": extra, "data_format": layout}
    require_images(g.node(op, x, weight, *bias, rounds=True, oracle=oracle, **attributes))


def batch_normalization(g, op, x=None):
    x = x or g.pick("f", ranks=range(2, 6))
    require_not_empty(x)  # ONNX Runtime would crash.
    channels = [x.shape[1]]
    scale, bias, mean = (g.parameter(channels, x.dtype) for _ in range(3))
    g.node(op, x, scale, bias, mean, g.parameter(channels, x.dtype, least=1), rounds=True)


def matmul(g, op):
    x = g.pick("fi", ranks=range(1, 5))
    require_not_empty(x)  # ONNX Runtime leaves some empty sums unwritten.
    on_left = g.chance(0.75)
    depth = x.shape[-1] if on_left or x.rank == 1 else x.shape[-2]

    def suits(other):
        return other.dtype == x.dtype and other.rank > 1 and other.shape[-1 - on_left] == depth

    if any(map(suits, g.operands)) and g.chance(0.5):
        other = g.pick(where=suits)
    else:
        batch = broadcastable(g, x.shape[:-2]) if g.chance(0.4) else []
        matrix = [depth, g.extent()] if on_left else [g.extent(), depth]
        other = g.parameter([depth] if g.chance(0.1) else batch + matrix, x.dtype, least=-1, most=1)
    g.node(op, *([x, other] if on_left else [other, x]))


def gemm(g, op):
    x = g.pick("f", ranks=[2]) if g.chance(0.7) else g.input([g.extent(), g.extent()])
    flags = {"transA": g.randint(0, 1), "transB": g.randint(0, 1)}
    rows, depth = x.shape[:: -1 if flags["transA"] else 1]
    columns = g.extent()
    weight = g.parameter(
        [depth, columns][:: -1 if flags["transB"] else 1], x.dtype, least=-1, most=1
    )
    require_not_empty(x, weight)
    shape = weight.shape[1 - flags["transB"]]
    addend = g.parameter(broadcastable(g, [rows, shape]), x.dtype) if g.chance(0.7) else None
    g.node(op, x, weight, addend, alpha=g.choice([1.0, 0.5]), beta=g.choice([1.0, -2.0]), **flags)


def reduction(kinds="fi", rounds=False, where=lambda value: True, takes_nothing=False):
    def grow(g, op):
        x = g.pick(kinds, where, ranks=range(1, 6))
        if not takes_nothing:
            require_not_empty(x)
        axes = g.integers(axes_of(g, x.rank)[: g.randint(1, 3)]) if g.chance(0.9) else None
        g.node(op, x, axes, keepdims=g.randint(0, 1), rounds=rounds)

    return grow


def log_of_sum(g, op):
    x = g.node("Exp", g.pick("f", ranks=range(1, 6)), rounds=True)
    reduction("f", rounds=True, where=lambda value: value is x)(g, op)


def arg_extremum(g, op):
    x = g.pick("fi", is_exact)
    require_not_empty(x)
    flags = {"keepdims": g.randint(0, 1), "select_last_index": g.randint(0, 1)}
    g.node(op, x, axis=axis_of(g, x.rank), **flags)
