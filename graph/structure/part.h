#pragma once

#include <string>
#include <vector>

#include "graph/op_view.h"
#include "graph/structure/tracer.h"

namespace fluorite {

// A node that does part of a source's work.
class Part {
 public:
  Part(Tracer& tracer, const Node& source, std::string op_type, const std::vector<ValueId>& inputs);

  Part& set(const std::string& name, Attribute value);
  // As an attribute or as the next input, whichever the opset has.
  Part& set_list(const std::string& name, const Integers& list);

  ValueId add(const std::string& name) { return add(name, 1).front(); }
  std::vector<ValueId> add(const std::string& name, size_t count);

 private:
  Tracer& tracer_;
  Node node_;
};

// Makes `part` answer, in messages, to the name and operator of `whole`.
void make_part_of(const Node& whole, Node& part);

// The source in an opset of at least `opset`, for parts that older ones lack.
Node in_opset(Node source, int opset);

inline constexpr int kFirstOpsetWithListInputs = 13;

}  // namespace fluorite
