#include "graph/onnx/functions.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <vector>

#include "graph/import.h"
#include "graph/onnx/node_reader.h"
#include "ir/error.h"

namespace fluorite {
namespace {

using Function = onnx::FunctionProto;

std::string full_name(const Function& function) {
  return fmt::format("{}{}{}{}{}", function.domain(), function.domain().empty() ? "" : ".",
                     function.name(), function.overload().empty() ? "" : ":", function.overload());
}

// Counts the nodes that inlining would give, visiting each function once.
class Census {
 public:
  explicit Census(const Functions& functions) : functions_(functions) {}

  size_t count(const NodeProtos& nodes) {
    size_t total = 0;
    for (const onnx::NodeProto& node : nodes) {
      total += 1 + count(node.attribute());
      if (const Function* callee = functions_.find(node)) total += count(*callee);
    }
    return total;
  }

 private:
  size_t count(const google::protobuf::RepeatedPtrField<onnx::AttributeProto>& attributes) {
    size_t total = 0;
    for (const onnx::AttributeProto& attribute : attributes) total += count(attribute.g().node());
    return total;
  }

  size_t count(const Function& function) {
    if (const auto known = sizes_.find(&function); known != sizes_.end()) return known->second;
    check_path(function);
    path_.push_back(&function);
    const size_t size = count(function.node()) + count(function.attribute_proto());
    path_.pop_back();
    if (size <= kMaxAddedNodes) return sizes_[&function] = size;
    throw Error(describe(function),
                {.cause = fmt::format("inlining it gives more than {} nodes", kMaxAddedNodes),
                 .remedy = "write the repetition as a Loop"});
  }

  void check_path(const Function& function) const {
    std::vector<std::string> cycle;
    for (auto at = std::ranges::find(path_, &function); at != path_.end(); ++at) {
      cycle.push_back(full_name(**at));
    }
    if (!cycle.empty()) {
      throw Error(describe(function),
                  {.cause = fmt::format("it is recursive: {} -> {}", fmt::join(cycle, " -> "),
                                        cycle.front()),
                   .remedy = "write the recursion as a Loop"});
    }
    if (path_.size() == kMaxNesting) {
      throw Error(describe(function),
                  {.cause = fmt::format("it is called more than {} levels deep", kMaxNesting),
                   .remedy = "inline some of the functions that lead to it"});
    }
  }

  const Functions& functions_;
  std::map<const Function*, size_t> sizes_;
  std::vector<const Function*> path_;
};

}  // namespace

Functions::Functions(const onnx::ModelProto& model) {
  for (const Function& function : model.functions()) {
    const std::tuple key(canonical_domain(function.domain()), function.name(), function.overload());
    if (table_.emplace(key, &function).second) continue;
    throw Error(describe(function), {.cause = "it is defined twice",
                                     .remedy = "give each definition a name or an overload"});
  }
  Census(*this).count(model.graph().node());
}

const Function* Functions::find(const onnx::NodeProto& node) const {
  const auto found =
      table_.find({canonical_domain(node.domain()), node.op_type(), node.overload()});
  return found == table_.end() ? nullptr : found->second;
}

void check_call(const onnx::NodeProto& call, const Function& function, const std::string& subject) {
  constexpr char kRemedy[] = "make the call agree with the function";
  if (call.input_size() > function.input_size() || call.output_size() > function.output_size()) {
    throw Error(subject, {fmt::format("it has {} inputs and {} outputs, but the function {} and {}",
                                      call.input_size(), call.output_size(), function.input_size(),
                                      function.output_size()),
                          kRemedy});
  }
  for (const onnx::AttributeProto& attribute : call.attribute()) {
    const std::string& name = attribute.name();
    if (std::ranges::count(function.attribute(), name) == 0 &&
        std::ranges::count(function.attribute_proto(), name, &onnx::AttributeProto::name) == 0) {
      throw Error(subject, {fmt::format("the function has no attribute '{}'", name), kRemedy});
    }
  }
}

std::string describe(const Function& function) {
  return fmt::format("function '{}'", full_name(function));
}

}  // namespace fluorite
