// What other engines make of an exported model is checked in python/test_simplify.py.

#include "graph/export.h"

#include <gtest/gtest.h>

#include "graph/rewrite/constants.h"
#include "graph/shapes.h"
#include "support/files.h"

namespace fluorite {
namespace {

TEST(Export, PutsWeightsBesideAModelThatWouldBeTooLarge) {
  const test::Path folder = test::temporary_folder();
  const ExportOptions options{
      .source = folder / "in.onnxtxt", .destination = folder / "out.onnx", .max_model_bytes = 1000};
  test::write_file(options.source, R"(<ir_version: 8, opset_import: ["": 17]>
      model () => (float[] a, float[] b) <float[1] a = {1}, float[1] b = {2}> {})");
  Graph graph = infer_shapes(import_onnx(options.source), {});
  for (Value& value : graph.values) {
    constexpr int64_t kSize = 2500;
    value.data = real_tensor(kFloat32, {kSize}, std::vector(kSize, reals(value)[0])).data;
    value.type.shape = {kSize};
  }

  const ExportedModel exported = export_onnx(graph, options);
  EXPECT_LE(exported.model.size(), options.max_model_bytes);
  test::write_file(options.destination, exported.model);
  test::write_file(external_data_path(options.destination), exported.external_data);
  const Graph again = infer_shapes(import_onnx(options.destination), {});
  for (size_t k = 0; k < graph.outputs.size(); ++k) {
    EXPECT_EQ(*again.values[again.outputs[k]].data, *graph.values[graph.outputs[k]].data);
  }
}

}  // namespace
}  // namespace fluorite
