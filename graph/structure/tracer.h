#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "graph/graph.h"
#include "graph/import.h"

namespace fluorite {

// Sequences exist only at compile time, as lists of tensors.
struct Sequence {
  std::vector<ValueId> tensors;
  bool is_edited = false;  // It came from SequenceInsert or SequenceErase.
  bool is_absent = false;  // It is no sequence, but an empty optional of any type.
};

// What a value of the model stands for in the typed graph.
using Traced = std::variant<ValueId, Sequence>;

bool is_absent(const Traced& value);

// The tensors of `values`, one after another.
std::vector<ValueId> flatten(const std::vector<Traced>& values);
// The inverse, given values of the same form.
std::vector<Traced> unflatten(const std::vector<ValueId>& tensors, std::vector<Traced> like);
// Whether each pair is two tensors, two sequences of one length, or absent.
bool same_form(const std::vector<Traced>& a, const std::vector<Traced>& b);

// Walks a model's nodes and builds the typed graph, doing at compile time whatever structure
// allows. Each visit to a node makes new values, so a body can be spliced, unrolled or tried again.
//
// A `source` is a node or a body of the model. All other ids are the typed graph's.
class Tracer {
 public:
  // `arguments` stand for the model's inputs.
  Tracer(const OnnxGraph& model, Graph& graph, const std::vector<ValueId>& arguments);

  const OnnxGraph& model() const { return model_; }
  Graph& graph() { return graph_; }
  TensorType type(ValueId id) const;

  void trace(const std::vector<Node>& sources);
  // Traces a body in the current scope, and gives its results.
  std::vector<Traced> splice(const Body& source, const std::vector<Traced>& arguments = {});
  const Traced& meaning(ValueId source) const { return meanings_.at(source).value(); }

  // A source's inputs. One that is left out, or of another kind, is an Error.
  const Traced& input(const Node& source, size_t k) const;
  const Traced& present_input(const Node& source, size_t k) const;
  ValueId tensor(const Node& source, size_t k) const;
  const Sequence& sequence(const Node& source, size_t k) const;
  // Says what a source's outputs stand for.
  void define(const Node& source, const std::vector<Traced>& results);
  std::string output_name(const Node& source, size_t k) const;

  ValueId add_value(Value value);
  // A tensor of integers or bools whose elements are known.
  ValueId add_known(std::string name, TensorType type, const std::vector<Dim>& elements);
  // Gives types to the node's outputs, which are new values, and adds it.
  void add_node(Node node);
  // A late symbol, for a node's `symbols`.
  Dim add_symbol(std::string name);
  Dim add_extent_symbol(std::string name);
  // The same `size` elements, with formulas. Adds a Bind if they are data.
  ValueId with_formulas(const Node& reader, ValueId id, int64_t size);

  // An empty body that knows what the current scope does.
  Body open_body(const std::string& name, const Dim& condition) const;
  // Adds an If or a Loop whose bodies are complete.
  void add_control(Node node);

  void record(std::string_view rule, const Node& source);

  // For giving up on a body.
  struct Mark {
    size_t values = 0, symbols = 0, firings = 0;
    Facts facts;
  };
  Mark mark() const;
  void rewind(const Mark& mark);

 private:
  void trace_operator(const Node& source);

  const OnnxGraph& model_;
  Graph& graph_;
  std::vector<std::optional<Traced>> meanings_;  // By the model's ValueId.
  size_t steps_left_;
};

// Brings the types and formulas of `ids`, and of the nodes' outputs, up to date with `facts`. A
// later node may have unified symbols that earlier values still tell apart.
void simplify_values(Graph& graph, const Facts& facts, std::vector<ValueId> ids,
                     const std::vector<Node>& nodes);

}  // namespace fluorite
