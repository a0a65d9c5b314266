#pragma once

#include <onnx/defs/schema.h>

#include <string>

namespace fluorite {

// The signature of an operator from a domain that ONNX does not define, or null.
const onnx::OpSchema* find_foreign_schema(const std::string& domain, const std::string& op_type);

}  // namespace fluorite
