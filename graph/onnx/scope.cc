#include "graph/onnx/scope.h"

#include <fmt/format.h>

#include "ir/error.h"

namespace fluorite {

Scope Scope::of_body(const Scope& outer, const Scope& user) {
  Scope body(*outer.opsets_.front());
  body.outer_ = &outer;
  body.prefix_ = user.prefix_;
  body.depth_ = user.depth_ + 1;
  body.opsets_ = outer.opsets_;
  body.arguments_ = outer.arguments_;
  return body;
}

Scope Scope::of_call(const Scope& caller, const std::string& name, const Opsets& opsets,
                     Arguments arguments) {
  Scope call(opsets);
  call.prefix_ = caller.prefix_ + name + "/";
  call.depth_ = caller.depth_ + 1;
  call.opsets_.push_back(caller.opsets_.back());
  call.arguments_ = std::move(arguments);
  return call;
}

int Scope::opset_for(const Node& node) const {
  for (const Opsets* imports : opsets_) {
    if (const std::optional<int> opset = find_opset(*imports, node.domain)) return *opset;
  }
  throw Error(describe(node), {.cause = "the model imports no opset for the operator's domain",
                               .remedy = "add one to opset_import; a download may be incomplete"});
}

void Scope::define(const std::string& name, std::optional<ValueId> id, const std::string& subject) {
  if (ids_.emplace(name, id).second) return;
  throw Error(subject, {.cause = fmt::format("the name '{}' is defined twice", name),
                        .remedy = "give each value a name of its own"});
}

std::optional<ValueId> Scope::find(const std::string& name, const std::string& subject) const {
  for (const Scope* scope = this; scope; scope = scope->outer_) {
    if (const auto found = scope->ids_.find(name); found != scope->ids_.end()) return found->second;
  }
  throw Error(subject,
              {.cause = fmt::format("no input, initializer or earlier node gives '{}'", name),
               .remedy = "define it, and sort the nodes so that producers come first"});
}

Scope::Arguments Scope::attributes_of(const onnx::NodeProto& node) const {
  Arguments attributes;
  for (const onnx::AttributeProto& attribute : node.attribute()) {
    if (attribute.ref_attr_name().empty()) {
      attributes[attribute.name()] = {&attribute, this};
    } else if (const auto given = arguments_.find(attribute.ref_attr_name());
               given != arguments_.end()) {
      attributes[attribute.name()] = given->second;
    }
  }
  return attributes;
}

void Scope::add_default(const onnx::AttributeProto& attribute) {
  arguments_.emplace(attribute.name(), Argument{&attribute, this});
}

}  // namespace fluorite
