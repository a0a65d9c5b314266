"""What one node gives, according to ONNX Runtime with its optimisations off."""

import itertools

import numpy as np
import onnx
import onnxruntime

onnxruntime.set_default_logger_severity(4)  # It is asked about many invalid nodes.


class InvalidError(Exception):
    """A proposed node is invalid, or has no answer that every correct engine must give."""

    def __init__(self, trial=None):
        self.trial = trial  # If only the shapes of one trial are known to be at fault.


def tensor_info(name, dtype, shape):
    return onnx.helper.make_tensor_value_info(
        name, onnx.helper.np_dtype_to_tensor_dtype(np.dtype(dtype)), shape
    )


def model_of(graph, opset):
    opsets = [onnx.helper.make_opsetid("", opset), onnx.helper.make_opsetid("paddle", 1)]
    return onnx.helper.make_model(graph, ir_version=10, opset_imports=opsets)


def open_session(model):
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = 1
    return onnxruntime.InferenceSession(model.SerializeToString(), options)


def evaluate(nodes, operands, opset):
    """The last node's outputs in each trial. `operands` maps a name to its array in each trial."""
    inputs = [tensor_info(name, x[0].dtype, [None] * x[0].ndim) for name, x in operands.items()]
    outputs = [onnx.ValueInfoProto(name=name) for name in nodes[-1].output]
    model = model_of(onnx.helper.make_graph(nodes, "node", inputs, outputs), opset)
    try:
        session = open_session(model)
    except Exception as error:  # Its exceptions share no other base.
        raise InvalidError from error

    def run(trial):
        try:
            return session.run(None, {name: x[trial] for name, x in operands.items()})
        except Exception as error:
            raise InvalidError(trial) from error

    return run


def transposed_convolution(x, w, strides, dilations, groups, pads, extra):
    """For Paddle's operators, which ONNX Runtime lacks. `pads` has a pair for each axis."""
    (batch, channels, *inputs), (_, features, *taps) = x.shape, w.shape
    spans = [(n - 1) * s + 1 for n, s in zip(inputs, strides, strict=True)]
    full = [n + (k - 1) * d + q for n, k, d, q in zip(spans, taps, dilations, extra, strict=True)]
    y = np.zeros((batch, groups, features, *full), x.dtype)
    x = x.reshape(batch, groups, channels // groups, *inputs)
    w = w.reshape(groups, channels // groups, features, *taps)
    for tap in itertools.product(*map(range, taps)):
        steps = zip(tap, dilations, spans, strides, strict=True)
        reached = [slice(k * d, k * d + n, s) for k, d, n, s in steps]
        y[(..., *reached)] += np.einsum("ngc...,gcf->ngf...", x, w[(..., *tap)])
    kept = [slice(before, max(n - after, 0)) for n, (before, after) in zip(full, pads, strict=True)]
    return y.reshape(batch, groups * features, *full)[(..., *kept)]
