#include "graph/onnx/schema.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <onnx/checker.h>
#include <onnx/defs/schema.h>

#include <algorithm>
#include <map>

#include "graph/onnx/foreign_schemas.h"
#include "ir/error.h"

namespace fluorite {
namespace {

using Parameter = onnx::OpSchema::FormalParameter;
using Proto = onnx::TensorProto;

struct ElementType {
  int code;
  std::string_view name;  // As schemas spell it.
  DType type;
};

constexpr ElementType kElementTypes[] = {
    {Proto::BOOL, "tensor(bool)", kBool},
    {Proto::INT8, "tensor(int8)", kInt8},
    {Proto::INT16, "tensor(int16)", kInt16},
    {Proto::INT32, "tensor(int32)", kInt32},
    {Proto::INT64, "tensor(int64)", kInt64},
    {Proto::UINT8, "tensor(uint8)", kUInt8},
    {Proto::UINT16, "tensor(uint16)", kUInt16},
    {Proto::UINT32, "tensor(uint32)", kUInt32},
    {Proto::UINT64, "tensor(uint64)", kUInt64},
    {Proto::FLOAT16, "tensor(float16)", kFloat16},
    {Proto::BFLOAT16, "tensor(bfloat16)", kBFloat16},
    {Proto::FLOAT, "tensor(float)", kFloat32},
    {Proto::DOUBLE, "tensor(double)", kFloat64},
    {Proto::INT2, "tensor(int2)", kInt2},
    {Proto::INT4, "tensor(int4)", kInt4},
    {Proto::UINT2, "tensor(uint2)", kUInt2},
    {Proto::UINT4, "tensor(uint4)", kUInt4},
    {Proto::FLOAT8E4M3FN, "tensor(float8e4m3fn)", kFloat8E4M3FN},
    {Proto::FLOAT8E4M3FNUZ, "tensor(float8e4m3fnuz)", kFloat8E4M3FNUZ},
    {Proto::FLOAT8E5M2, "tensor(float8e5m2)", kFloat8E5M2},
    {Proto::FLOAT8E5M2FNUZ, "tensor(float8e5m2fnuz)", kFloat8E5M2FNUZ},
    {Proto::FLOAT8E8M0, "tensor(float8e8m0)", kFloat8E8M0},
    {Proto::FLOAT4E2M1, "tensor(float4e2m1)", kFloat4E2M1},
};

int newest_opset() {
  return onnx::OpSchemaRegistry::DomainToVersionRange::Instance().Map().at("").second;
}

const onnx::OpSchema* find_schema(const Node& node, int opset) {
  const onnx::OpSchema* standard =
      onnx::OpSchemaRegistry::Schema(node.origin.op_type, opset, node.domain);
  return standard ? standard : find_foreign_schema(node.domain, node.origin.op_type);
}

const onnx::OpSchema& schema_of(const Node& node) {
  const onnx::OpSchema* schema = find_schema(node, node.opset);
  // An older opset is as good as the oldest supported one if the operator did not change.
  const bool too_old = node.opset < kOldestOpset && schema != find_schema(node, kOldestOpset);
  if (node.domain.empty() && (too_old || node.opset > newest_opset())) {
    throw Error(
        describe(node),
        {.cause = fmt::format("only opsets {} to {} are supported", kOldestOpset, newest_opset()),
         .remedy = "export with one of those, or convert with onnx.version_converter"});
  }
  if (!schema) {
    throw Error(describe(node), {.cause = "the operator does not exist in that opset",
                                 .remedy = "import a newer opset"});
  }
  return *schema;
}

bool allows(const Parameter& parameter, DType type) {
  const std::string_view name = std::ranges::find(kElementTypes, type, &ElementType::type)->name;
  const auto is_it = [&](onnx::DataType allowed) { return *allowed == name; };
  return std::ranges::any_of(parameter.GetTypes(), is_it);
}

std::vector<std::string> allowed_types(const Parameter& parameter) {
  std::vector<std::string> names;
  for (const ElementType& entry : kElementTypes) {
    if (allows(parameter, entry.type)) names.push_back(to_string(entry.type));
  }
  return names;
}

}  // namespace

DType element_type(int64_t code, const std::string& subject) {
  const auto* entry = std::ranges::find(kElementTypes, code, &ElementType::code);
  if (entry != std::end(kElementTypes)) return entry->type;
  const bool has_name = code >= 0 && code <= Proto::DataType_MAX;
  const std::string name =
      has_name ? Proto::DataType_Name(static_cast<Proto::DataType>(code)) : std::to_string(code);
  throw Error(subject, {.cause = fmt::format("the element type {} is not supported", name),
                        .remedy = "use bool, an integer or a float"});
}

int element_code(DType type) {
  return std::ranges::find(kElementTypes, type, &ElementType::type)->code;
}

void check_signature(const onnx::NodeProto& proto, const Node& node) {
  try {
    schema_of(node).Verify(proto);
  } catch (const onnx::checker::ValidationError& error) {
    throw Error(describe(node), {.cause = error.what(),
                                 .remedy = "make the node follow the operator's specification"});
  }
}

bool is_unchanged_in(const Node& node, int opset) {
  return find_schema(node, opset) == find_schema(node, node.opset);
}

void check_narrow_result(const Node& node, size_t output, DType type) {
  if (!type.is_narrow()) return;
  const auto& results = schema_of(node).outputs();
  const Parameter& result = results[std::min(output, results.size() - 1)];
  if (allows(result, type)) return;
  throw Error(describe(node),
              {.cause = fmt::format("its result would be {}", to_string(type)),
               .remedy = fmt::format("ask for one of {}", fmt::join(allowed_types(result), ", "))});
}

void check_input_types(const Graph& graph, const Node& node) {
  const auto& parameters = schema_of(node).inputs();
  std::map<std::string, const Value*> first_with_constraint;
  for (size_t position = 0; position < node.inputs.size(); ++position) {
    const std::optional<ValueId>& id = node.inputs[position];
    if (!id) continue;
    const Value& input = graph.values[*id];
    const auto& parameter = parameters[std::min(position, parameters.size() - 1)];
    if (!allows(parameter, input.type.element)) {
      throw Error(describe(node),
                  {.cause = fmt::format("its input '{}' is {}", input.name, to_string(input.type)),
                   .remedy = fmt::format("cast it to one of {}",
                                         fmt::join(allowed_types(parameter), ", "))});
    }
    const Value& first =
        *first_with_constraint.emplace(parameter.GetTypeStr(), &input).first->second;
    if (parameter.GetIsHomogeneous() && first.type.element != input.type.element) {
      throw Error(describe(node),
                  {.cause = fmt::format("its input '{}' is {}, but '{}' is {}", first.name,
                                        to_string(first.type), input.name, to_string(input.type)),
                   .remedy = "cast them to one element type"});
    }
  }
}

}  // namespace fluorite
