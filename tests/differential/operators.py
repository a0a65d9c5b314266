"""One row for each supported operator: how to add a node of it, and how often to."""

from collections.abc import Callable
from typing import NamedTuple

import composites
import control
import elementwise
import irregular
import layers
import movement
import normalization
import quantized
import sampling
import signals
from elementwise import binary, is_exact, unary, within
from layers import reduction


class Row(NamedTuple):
    grow: Callable  # Takes a Builder and the operator's name.
    weight: float = 1


step = unary(where=is_exact, rounds=False)
unrounded = unary("fiub", rounds=False)
comparison = binary("fiu", is_exact)

# No two engines draw the same numbers, and the graphs' opsets are too new for Scatter.
UNMATCHABLE = {
    "Bernoulli",
    "Multinomial",
    "RandomNormal",
    "RandomNormalLike",
    "RandomUniform",
    "RandomUniformLike",
    "Scatter",
}
# For the opsets that graphs are drawn in.
TOO_NEW = {"BitCast", "CausalConvWithState", "CumProd", "LinearAttention"}

OPERATORS = {
    # Layers
    "BatchNormalization": Row(layers.batch_normalization, 3),
    "Conv": Row(layers.convolution, 10),
    "ConvTranspose": Row(layers.convolution, 10),
    "Gemm": Row(layers.gemm, 4),
    "MatMul": Row(layers.matmul, 10),
    "paddle.conv2d_transpose": Row(layers.paddle_convolution),
    "paddle.conv2d_transpose_bias": Row(layers.paddle_convolution),
    "paddle.conv3d_transpose": Row(layers.paddle_convolution),
    # Normalization
    "GroupNormalization": Row(normalization.channel_norm),
    "Hardmax": Row(normalization.hardmax),
    "InstanceNormalization": Row(normalization.channel_norm),
    "LayerNormalization": Row(normalization.layer_norm, 2),
    "LogSoftmax": Row(normalization.softmax),
    "LpNormalization": Row(normalization.lp_norm),
    "MeanVarianceNormalization": Row(normalization.mean_variance_norm, 0.3),
    "Softmax": Row(normalization.softmax, 3),
    # Pools and resampling
    "AveragePool": Row(sampling.pool, 2),
    "Col2Im": Row(sampling.col2im, 0.3),
    "DeformConv": Row(sampling.deform_conv, 0.3),
    "GlobalAveragePool": Row(sampling.global_pool),
    "GlobalLpPool": Row(sampling.global_pool, 0.3),
    "GlobalMaxPool": Row(sampling.global_pool, 0.3),
    "GridSample": Row(sampling.grid_sample, 0.5),
    "LRN": Row(sampling.lrn, 0.3),
    "LpPool": Row(sampling.pool, 0.5),
    "MaxPool": Row(sampling.pool, 2),
    "MaxRoiPool": Row(sampling.pool_regions, 0.2),
    "MaxUnpool": Row(sampling.max_unpool, 0.3),
    "Resize": Row(sampling.resize, 4),
    "RoiAlign": Row(sampling.pool_regions, 0.3),
    # Quantization
    "ConvInteger": Row(quantized.convolution, 0.5),
    "DequantizeLinear": Row(quantized.quantize),
    "DynamicQuantizeLinear": Row(quantized.quantize, 0.3),
    "MatMulInteger": Row(quantized.matmul, 0.5),
    "QLinearConv": Row(quantized.convolution, 0.5),
    "QLinearMatMul": Row(quantized.matmul, 0.5),
    "QuantizeLinear": Row(quantized.quantize, 0.5),
    # Spectra and diagonals
    "DFT": Row(signals.dft, 0.3),
    "EyeLike": Row(signals.eye_like, 0.3),
    "MelWeightMatrix": Row(signals.mel_weight_matrix, 0.1),
    "STFT": Row(signals.stft, 0.3),
    "Trilu": Row(signals.trilu),
    # Reductions
    "ArgMax": Row(layers.arg_extremum),
    "ArgMin": Row(layers.arg_extremum),
    "ReduceL1": Row(reduction(takes_nothing=True)),
    "ReduceL2": Row(reduction("f", rounds=True)),
    "ReduceLogSum": Row(layers.log_of_sum),
    "ReduceLogSumExp": Row(reduction("f", rounds=True)),
    "ReduceMax": Row(reduction("fiu"), 2),
    "ReduceMean": Row(reduction("f", rounds=True), 2),
    "ReduceMin": Row(reduction("fiu")),
    "ReduceProd": Row(reduction("f", rounds=True)),
    "ReduceSum": Row(reduction(takes_nothing=True), 4),
    "ReduceSumSquare": Row(reduction(takes_nothing=True)),
    # Composites
    "AffineGrid": Row(composites.affine_grid, 0.3),
    "Attention": Row(composites.attention),
    "BlackmanWindow": Row(composites.window, 0.1),
    "CenterCropPad": Row(composites.center_crop_pad, 0.3),
    "Det": Row(composites.determinant, 0.2),
    "Einsum": Row(composites.einsum, 3),
    "GRU": Row(composites.recurrent, 0.5),
    "HammingWindow": Row(composites.window, 0.1),
    "HannWindow": Row(composites.window, 0.1),
    "LSTM": Row(composites.recurrent, 0.5),
    "NegativeLogLikelihoodLoss": Row(composites.loss, 0.3),
    "RMSNormalization": Row(composites.rms_norm),
    "RNN": Row(composites.recurrent, 0.3),
    "RotaryEmbedding": Row(composites.rotary_embedding, 0.3),
    "SoftmaxCrossEntropyLoss": Row(composites.loss, 0.3),
    # Control flow, optionals and sequences
    "Optional": Row(composites.optional, 0.1),
    "OptionalGetElement": Row(composites.optional, 0.1),
    "OptionalHasElement": Row(composites.optional, 0.1),
    "Scan": Row(composites.scan, 2),
    "If": Row(control.branch, 6),
    "Loop": Row(control.loop, 6),
    "ConcatFromSequence": Row(control.sequence, 0.3),
    "SequenceAt": Row(control.sequence, 0.3),
    "SequenceConstruct": Row(control.sequence, 0.3),
    "SequenceEmpty": Row(control.sequence, 0.3),
    "SequenceErase": Row(control.sequence, 0.3),
    "SequenceInsert": Row(control.sequence, 0.3),
    "SequenceLength": Row(control.sequence, 0.3),
    "SequenceMap": Row(control.sequence, 0.3),
    "SplitToSequence": Row(control.sequence, 0.3),
    # Creation
    "Constant": Row(movement.constant),
    "ConstantOfShape": Row(movement.constant_of_shape),
    "Range": Row(movement.range_),
    "Shape": Row(movement.shape),
    "Size": Row(unrounded),
    # Views and movement
    "Concat": Row(movement.concat, 12),
    "DepthToSpace": Row(movement.depth_to_space, 2),
    "Dropout": Row(unrounded),
    "Expand": Row(movement.expand, 4),
    "Flatten": Row(movement.flatten, 4),
    "Gather": Row(movement.gather, 5),
    "Identity": Row(unrounded),
    "Pad": Row(movement.pad, 12),
    "Reshape": Row(movement.reshape, 12),
    "Slice": Row(movement.slice_, 12),
    "SpaceToDepth": Row(movement.space_to_depth, 2),
    "Split": Row(movement.split, 6),
    "Squeeze": Row(movement.squeeze, 3),
    "Tile": Row(movement.tile, 4),
    "Transpose": Row(movement.transpose, 12),
    "Unsqueeze": Row(movement.unsqueeze, 3),
    # Positions from data
    "Compress": Row(irregular.compress),
    "CumSum": Row(irregular.cumulate, 2),
    "GatherElements": Row(irregular.by_elements, 2),
    "GatherND": Row(irregular.by_tuples, 2),
    "NonMaxSuppression": Row(irregular.suppression, 0.2),
    "NonZero": Row(irregular.non_zero),
    "OneHot": Row(irregular.one_hot, 0.5),
    "ReverseSequence": Row(irregular.reverse_sequence, 0.5),
    "ScatterElements": Row(irregular.by_elements, 2),
    "ScatterND": Row(irregular.by_tuples, 2),
    "TensorScatter": Row(irregular.update_cache, 0.5),
    "TopK": Row(irregular.top_k),
    "Unique": Row(irregular.unique, 0.3),
    # Arithmetic
    "Abs": Row(unrounded),
    "Add": Row(binary("fiu"), 8),
    "Ceil": Row(step),
    "Clip": Row(elementwise.clip),
    "Div": Row(elementwise.divide, 2),
    "Floor": Row(step),
    "Max": Row(binary("fiu", most=3)),
    "Mean": Row(binary("f", rounds=True, most=3)),
    "Min": Row(binary("fiu", most=3)),
    "Mod": Row(elementwise.modulo),
    "Mul": Row(binary("fiu"), 6),
    "Neg": Row(unrounded),
    "Pow": Row(elementwise.power),
    "Reciprocal": Row(within(0.25, 200)),
    "Round": Row(step),
    "Sign": Row(unary("fi", is_exact, rounds=False)),
    "Sub": Row(binary("fiu"), 3),
    "Sum": Row(binary("f", most=4)),
    # Functions
    "Acos": Row(within(-0.75, 0.75), 0.3),
    "Acosh": Row(within(1.25, 200), 0.3),
    "Asin": Row(within(-0.75, 0.75), 0.3),
    "Asinh": Row(unary(), 0.3),
    "Atan": Row(unary(), 0.3),
    "Atanh": Row(within(-0.75, 0.75), 0.3),
    "Cos": Row(unary(), 0.3),
    "Cosh": Row(within(-3, 3), 0.3),
    "Erf": Row(unary(), 0.3),
    "Exp": Row(within(-200, 3)),
    "Log": Row(within(0.25, 200), 0.3),
    "Sin": Row(unary(), 0.3),
    "Sinh": Row(within(-3, 3), 0.3),
    "Sqrt": Row(within(0.25, 200), 0.3),
    "Tan": Row(within(-1.25, 1.25), 0.3),
    "Tanh": Row(unary()),
    # Comparison and logic
    "And": Row(binary("b")),
    "BitShift": Row(elementwise.bit_shift, 0.3),
    "BitwiseAnd": Row(binary("iu")),
    "BitwiseNot": Row(unary("iu")),
    "BitwiseOr": Row(binary("iu")),
    "BitwiseXor": Row(binary("iu")),
    "Equal": Row(binary("fiub", is_exact)),
    "Greater": Row(comparison),
    "GreaterOrEqual": Row(comparison),
    "IsInf": Row(unary(), 0.2),
    "IsNaN": Row(unary(), 0.2),
    "Less": Row(comparison),
    "LessOrEqual": Row(comparison),
    "Not": Row(unary("b")),
    "Or": Row(binary("b")),
    "Where": Row(elementwise.where, 4),
    "Xor": Row(binary("b")),
    # Activations
    "Celu": Row(unary(alpha=[0.5, 2.0]), 0.3),
    "Elu": Row(unary(alpha=[0.5, 2.0]), 0.3),
    "Gelu": Row(unary(approximate=["none", "tanh"])),
    "HardSigmoid": Row(unary(alpha=[0.25], beta=[0.75]), 0.3),
    "HardSwish": Row(unary(), 0.3),
    "LeakyRelu": Row(unary(alpha=[0.25, -2.0])),
    "Mish": Row(unary(), 0.3),
    "PRelu": Row(elementwise.prelu),
    "Relu": Row(unrounded, 3),
    "Selu": Row(unary(alpha=[1.5], gamma=[2.0]), 0.3),
    "Shrink": Row(unary(where=is_exact, bias=[0.5], lambd=[1.0]), 0.3),
    "Sigmoid": Row(unary()),
    "Softplus": Row(unary(), 0.3),
    "Softsign": Row(unary(), 0.3),
    "Swish": Row(unary(alpha=[2.0])),
    "ThresholdedRelu": Row(unary(where=is_exact, alpha=[0.5]), 0.3),
    # Conversion
    "Cast": Row(elementwise.cast, 5),
    "CastLike": Row(elementwise.cast),
}
