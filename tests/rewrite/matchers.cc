#include "matchers.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <map>
#include <sstream>

#include "graph/shapes.h"
#include "ir/number.h"
#include "support/files.h"
#include "values.h"

namespace fluorite {
namespace {

std::string print(const Data& data, DType type) {
  std::vector<std::string> numbers;
  for (size_t k = 0; k < data->size() / type.bytes(); ++k) {
    const auto format = [&](auto n) {
      return type.is_float() ? fmt::format("{:.6g}", static_cast<double>(n)) : fmt::to_string(n);
    };
    numbers.push_back(std::visit(format, read_number(*data, type, k)));
  }
  return fmt::format("{{{}}}", fmt::join(numbers, ", "));
}

struct AttributePrinter {
  std::string operator()(const Tensor& tensor) const {
    return to_string(tensor.type) + print(tensor.data, tensor.type);
  }
  std::string operator()(const auto& value) const { return fmt::format("{}", value); }
};

// Numbers the nodes in the order in which the outputs need them.
class Listing {
 public:
  explicit Listing(const Graph& graph) : graph_(graph) {
    for (const Input& input : graph.inputs) names_[input.value] = graph.values[input.value].name;
    for (const Node& node : graph.nodes) {
      for (const std::optional<ValueId>& id : node.outputs) {
        if (id) producers_[*id] = &node;
      }
    }
    for (const ValueId id : graph.outputs) {
      const std::string source = name(id);
      text_ += fmt::format("  {} = {}\n", graph.values[id].name, source);
    }
    text_ += fmt::format("  {} nodes\n", graph.nodes.size());
  }

  const std::string& text() const { return text_; }

 private:
  std::string name(ValueId id) {
    if (!names_.contains(id) && producers_.contains(id)) list(*producers_[id]);
    if (names_.contains(id)) return names_[id];
    const Value& constant = graph_.values[id];
    return to_string(constant.type) + print(constant.data, constant.type.element);
  }

  void list(const Node& node) {
    std::vector<std::string> operands;
    for (const std::optional<ValueId>& id : node.inputs) operands.push_back(id ? name(*id) : "-");
    for (const auto& [key, value] : node.attributes) {
      operands.push_back(key + " = " + std::visit(AttributePrinter(), value));
    }
    const int number = count_++;
    for (size_t k = 0; k < node.outputs.size(); ++k) {
      if (node.outputs[k]) names_[node.output(k)] = fmt::format("%{}.{}", number, k);
    }
    text_ +=
        fmt::format("  %{} = {}({})\n", number, node.origin.op_type, fmt::join(operands, ", "));
  }

  const Graph& graph_;
  std::map<ValueId, std::string> names_;
  std::map<ValueId, const Node*> producers_;
  int count_ = 0;
  std::string text_;
};

class RewriteMatcher {
 public:
  using is_gtest_matcher = void;

  bool MatchAndExplain(const std::string& text, testing::MatchResultListener* listener) const {
    const Graph before = read_graph(text, setting.opset);
    const Rewritten after = rewrite_with(rules, before, setting);
    const std::string actual = Listing(after.graph).text();
    const std::string wanted =
        Listing(expected ? read_graph(*expected, setting.opset) : before).text();
    if (actual != wanted || after.firings.empty() == expected.has_value()) {
      *listener << "which after " << after.firings.size() << " firings is\n"
                << actual << "and should be\n"
                << wanted;
      return false;
    }
    if (!expected || !setting.runs) return true;
    const std::string difference = compare_values(before, after.graph, setting.tolerance);
    *listener << difference;
    return difference.empty();
  }

  void DescribeTo(std::ostream* out) const {
    *out << (expected ? "is rewritten by " : "is unchanged by ") << rules;
  }
  void DescribeNegationTo(std::ostream* out) const { DescribeTo(&(*out << "not: ")); }

  std::string rules;
  std::optional<std::string> expected;
  Setting setting;
};

}  // namespace

Graph read_graph(const std::string& text, int opset) {
  static const test::Path file = test::temporary_folder() / "model.onnxtxt";
  test::write_file(file, fmt::format(R"(<ir_version: 10, opset_import: ["": {}, "paddle": 1,
      "com.microsoft": 1, "ai.onnx.preview.training": 1, "local": 1]> {})",
                                     opset, text));
  return infer_shapes(import_onnx(file), {});
}

Rewritten rewrite_with(const std::string& rules, const Graph& graph, const Setting& setting) {
  RewriteOptions options{.replicas = setting.replicas, .is_for_export = setting.is_for_export};
  if (rules != kAllRules) {
    for (const std::string& name : optional_rule_names()) options.disabled.insert(name);
    std::istringstream names(rules);
    for (std::string name; names >> name;) {
      if (options.disabled.erase(name) == 0) ADD_FAILURE() << "no optional rule is named " << name;
    }
  }
  return rewrite(graph, options);
}

testing::Matcher<std::string> RewritesTo(const std::string& rules, const std::string& expected,
                                         const Setting& setting) {
  return RewriteMatcher{rules, expected, setting};
}

testing::Matcher<std::string> UnchangedBy(const std::string& rules, const Setting& setting) {
  return RewriteMatcher{rules, std::nullopt, setting};
}

}  // namespace fluorite
