"""The demo's model: a feature pyramid, flattened into one row per image as a detector's head does.

Usage: model.py pyramid.onnx
"""

import sys

import numpy as np
import onnx
import onnx.parser

TEXT = """\
<ir_version: 8, opset_import: ["" : 17]>
pyramid (float[N, 64, H, W] features) => (float[N, ?] rows) {
  up2 = ConvTranspose <strides = [2, 2], pads = [1, 1, 1, 1]> (features, w2, b2)
  norm2 = BatchNormalization(up2, scale2, shift2, mean2, variance2)
  level2 = Relu(norm2)
  up4 = ConvTranspose <strides = [2, 2], pads = [1, 1, 1, 1]> (level2, w4, b4)
  level4 = LeakyRelu <alpha = 0.1> (up4)

  last1 = Transpose <perm = [0, 2, 3, 1]> (features)
  last2 = Transpose <perm = [0, 2, 3, 1]> (level2)
  last4 = Transpose <perm = [0, 2, 3, 1]> (level4)
  row1 = Flatten(last1)
  row2 = Flatten(last2)
  row4 = Flatten(last4)
  rows = Concat <axis = 1> (row1, row2, row4)
}"""


def build_model() -> onnx.ModelProto:
    random = np.random.default_rng(0)
    weights = {
        "w2": random.normal(0, 0.06, (64, 32, 4, 4)),
        "w4": random.normal(0, 0.09, (32, 16, 4, 4)),
        "b4": random.normal(0, 0.1, 16),
        **{name: random.normal(0, 0.1, 32) for name in ("b2", "shift2", "mean2")},
        **{name: random.uniform(0.5, 1.5, 32) for name in ("scale2", "variance2")},
    }
    model = onnx.parser.parse_model(TEXT)
    for name, values in weights.items():
        tensor = onnx.numpy_helper.from_array(values.astype(np.float32), name)
        model.graph.initializer.append(tensor)
    return model


if __name__ == "__main__":
    onnx.save(build_model(), sys.argv[1])
