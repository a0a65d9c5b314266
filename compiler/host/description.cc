#include "compiler/host/description.h"

#include <fmt/ranges.h>

#include <array>

namespace fluorite {
namespace {

std::string dlpack_type(DType type) {
  constexpr std::array kCodes = {"kDLBool",
                                 "kDLInt",
                                 "kDLUInt",
                                 "kDLFloat",
                                 "kDLBfloat",
                                 "kDLInt",
                                 "kDLUInt",
                                 "kDLFloat8_e4m3fn",
                                 "kDLFloat8_e4m3fnuz",
                                 "kDLFloat8_e5m2",
                                 "kDLFloat8_e5m2fnuz",
                                 "kDLFloat8_e8m0fnu",
                                 "kDLFloat4_e2m1fn"};
  return fmt::format("{{{}, {}, 1}}", kCodes.at(static_cast<size_t>(type.family)), type.bits);
}

// C has no empty arrays.
std::string array_of(std::string_view type, const std::vector<std::string>& items) {
  if (items.empty()) return "NULL";
  return fmt::format("({} const[]){{{}}}", type, fmt::join(items, ", "));
}

std::string write_table(CWriter& c, std::string_view type, const std::string& name,
                        const std::vector<std::string>& rows) {
  if (rows.empty()) return "0, NULL";
  c.open(fmt::format("static const {} {}[] =", type, name));
  for (const std::string& row : rows) c.line("{{{}}},", row);
  c.close(";");
  return fmt::format("{}, {}", rows.size(), name);
}

std::string write_ports(CWriter& c, const std::string& name, const std::vector<Port>& ports,
                        const Program& program) {
  std::vector<std::string> rows;
  for (const Port& port : ports) {
    std::vector<std::string> extents, texts;
    for (const Dim& extent : port.shape) {
      extents.push_back(std::to_string(extent.constant().value_or(-1)));
      texts.push_back(c_string(to_string(extent)));
    }
    const Buffer& buffer = program.buffers[port.buffer];
    rows.push_back(fmt::format(
        "{}, {}, {}, {}, {}, {}", c_string(port.name), dlpack_type(buffer.type), port.shape.size(),
        array_of("int64_t", extents), array_of("const char*", texts), buffer.data != nullptr));
  }
  return write_table(c, "fluorite_tensor_info", name, rows);
}

}  // namespace

std::string write_description(CWriter& c, const Plan& plan, const std::string& name) {
  const Program& program = plan.scheduled.program;
  std::vector<std::string> entries;
  for (const auto& [key, value] : program.metadata) {
    entries.push_back(c_string(key) + ", " + c_string(value));
  }
  const std::string inputs = write_ports(c, "inputs", program.inputs, program);
  const std::string outputs = write_ports(c, "outputs", program.outputs, program);
  const std::string metadata = write_table(c, "fluorite_metadata", "metadata", entries);
  return fmt::format("{{{}, {}, {}, {}, {}}}", c_string(name),
                     plan.machine.device == Device::kCuda ? "kDLCUDA" : "kDLCPU", inputs, outputs,
                     metadata);
}

}  // namespace fluorite
