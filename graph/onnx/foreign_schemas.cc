#include "graph/onnx/foreign_schemas.h"

#include <vector>

namespace fluorite {
namespace {

using onnx::AttributeProto;
using onnx::OpSchema;

constexpr bool kRequired = true;

OpSchema paddle_schema(const char* name, const std::vector<const char*>& tensors, bool sized) {
  OpSchema schema;
  schema.SetDomain("paddle").SetName(name).Output(0, "y", "", "T");
  int position = 0;
  for (const char* tensor : tensors) schema.Input(position++, tensor, "", "T");
  schema.TypeConstraint("T", OpSchema::all_float_types_ir4(), "");
  if (sized) {
    schema.Input(position, "output_size", "", "I", OpSchema::Optional);
    schema.TypeConstraint("I", {"tensor(int32)", "tensor(int64)"}, "");
  }
  for (const char* list : {"strides", "dilations", "paddings", "output_padding", "output_size"}) {
    schema.Attr(list, "", AttributeProto::INTS, !kRequired);
  }
  schema.Attr("groups", "", AttributeProto::INT, !kRequired);
  schema.Attr("padding_algorithm", "", AttributeProto::STRING, !kRequired);
  schema.Attr("data_format", "", AttributeProto::STRING, !kRequired);
  return schema;
}

OpSchema all_reduce_schema() {
  OpSchema schema;
  schema.SetDomain("com.microsoft").SetName("AllReduce");
  schema.Input(0, "input", "", "T", OpSchema::Variadic)
      .Output(0, "output", "", "T", OpSchema::Variadic);
  schema.TypeConstraint("T", OpSchema::all_float_types_ir4(), "");
  return schema;
}

std::vector<OpSchema> all_schemas() {
  std::vector<OpSchema> schemas = {
      paddle_schema("conv2d_transpose", {"x", "filter"}, true),
      paddle_schema("conv2d_transpose_bias", {"x", "filter", "bias"}, true),
      paddle_schema("conv3d_transpose", {"x", "filter"}, false),
      all_reduce_schema(),
  };
  for (OpSchema& schema : schemas) schema.Finalize();
  return schemas;
}

}  // namespace

const OpSchema* find_foreign_schema(const std::string& domain, const std::string& op_type) {
  static const std::vector<OpSchema> schemas = all_schemas();
  for (const OpSchema& schema : schemas) {
    if (schema.domain() == domain && schema.Name() == op_type) return &schema;
  }
  return nullptr;
}

}  // namespace fluorite
