#include "graph/rewrite/masks.h"

#include <algorithm>
#include <set>
#include <utility>

#include "graph/contents.h"
#include "graph/onnx/schema.h"
#include "graph/op_def.h"
#include "graph/ops/shape_rules.h"
#include "graph/rewrite/constants.h"
#include "graph/rewrite/row_wise.h"
#include "graph/shapes.h"

namespace fluorite {
namespace {

constexpr int kOpset = 14;  // The first whose Reshape takes a zero literally.

bool is(const Node& node, std::string_view op_type) {
  return node.domain.empty() && node.origin.op_type == op_type;
}

// One NonZero, and all the nodes that its count reaches.
class Masking {
 public:
  Masking(Graph& graph, Node non_zero)
      : graph_(graph),
        non_zero_(std::move(non_zero)),
        count_(non_zero_.symbols.front().symbol),
        mask_shape_(graph.facts.simplify(graph.values[non_zero_.input(0)].type.shape)) {
    for (const Node& node : graph.nodes) {
      if (is(node, "Transpose") && node.input(0) == non_zero_.output() &&
          transposed_axes(OpView(graph, node, {})) == Axes{1, 0}) {
        lists_.insert(node.output());
      }
    }
  }

  bool can_be_lifted() const {
    const auto is_reached = [&](ValueId id) { return depends_on(graph_.values[id], count_); };
    const auto is_idle = [&](const Guard& guard) {
      return !is_on_count(guard) || always_holds(guard);
    };
    return !mask_shape_.empty() && std::ranges::all_of(graph_.guards, is_idle) &&
           std::ranges::none_of(graph_.outputs, is_reached) &&
           std::ranges::all_of(graph_.nodes, [&](const Node& node) { return allows(node); });
  }

  // Gives the nodes that it replaced.
  std::vector<Origin> lift() && {
    std::vector<Role> roles;
    for (const Node& node : graph_.nodes) roles.push_back(role_of(node));
    DimRewriter substitute = with_count(product(mask_shape_));
    for (Value& value : graph_.values) {
      for (Shape* dims : {&value.type.shape, &value.formulas}) {
        for (Dim& dim : *dims) dim = graph_.facts.simplify(substitute(dim));
      }
    }
    std::erase_if(graph_.guards, [&](const Guard& guard) { return is_on_count(guard); });

    std::vector<Origin> replaced;
    auto role = roles.begin();
    for (Node& node : std::exchange(graph_.nodes, {})) {
      if (*role != Role::kOther && *role != Role::kIndexed) replaced.push_back(node.origin);
      origin_ = node.origin;
      replace(std::move(node), *role++);
    }
    return replaced;
  }

 private:
  enum class Role : uint8_t { kOther, kCount, kGather, kScatter, kIndexed };

  DimRewriter with_count(const Dim& value) const {
    return DimRewriter([this, value](const AtomPtr& atom) {
      return Dim(atom) == count_ ? std::optional(value) : std::nullopt;
    });
  }

  bool is_on_count(const Guard& guard) const { return depends_on(Shape{guard.condition}, count_); }

  // Whatever the mask keeps. A guard on the count alone is a fact, and so would prove itself.
  bool always_holds(const Guard& guard) const {
    Facts facts = Facts::within(graph_.facts);
    const Dim some = Dim::symbol(static_cast<int>(graph_.bindings.size()), "some");
    facts.assume(less(0, some));
    for (const Dim& extent : mask_shape_) facts.assume_not_empty(extent);
    return graph_.facts.proves(with_count(0)(guard.condition)) &&
           facts.proves(with_count(some)(guard.condition));
  }

  bool is_rows(ValueId id) const { return depends_on(graph_.values[id].type.shape, count_); }

  bool selects_by_mask(const Node& node) const {
    if (node.inputs.size() < 2 || !node.inputs[1] || !lists_.contains(node.input(1))) return false;
    const Shape data = OpView(graph_, node, {}).input_shape(0);
    return !depends_on(graph_.values[node.input(0)], count_) && data.size() >= mask_shape_.size() &&
           slice(data, 0, mask_shape_.size()) == mask_shape_;
  }

  Role role_of(const Node& node) const {
    if (is(node, "NonZero") && node.output() == non_zero_.output()) return Role::kCount;
    const OpView op(graph_, node, {});
    if (is(node, "GatherND") && selects_by_mask(node) && op.integer("batch_dims", 0) == 0) {
      return Role::kGather;
    }
    if (is(node, "ScatterND") && selects_by_mask(node) &&
        op.attribute<std::string>("reduction").value_or("none") == "none") {
      return Role::kScatter;
    }
    const OpDef* row = find_operator(node);
    if (!row || !row->indices) return Role::kOther;
    const IndexOperand indices = row->indices(op);
    return !indices.extents.empty() && is_rows(node.input(indices.input)) ? Role::kIndexed
                                                                          : Role::kOther;
  }

  bool allows(const Node& node) const {
    const Role role = role_of(node);
    if (role == Role::kCount || role == Role::kGather) return true;
    if (role == Role::kScatter) return is_rows(node.input(2)) && !lists_.contains(node.input(2));
    const auto is_list = [&](const std::optional<ValueId>& id) {
      return id && lists_.contains(*id);
    };
    const auto is_known = [&](const std::optional<ValueId>& id) {
      return !id || graph_.values[*id].is_known();
    };
    if (std::ranges::any_of(node.outputs, is_list)) return true;
    if (!is_control(node) && std::ranges::all_of(node.outputs, is_known)) return true;
    return std::ranges::none_of(node.inputs, is_list) &&
           std::ranges::count(node.inputs, non_zero_.outputs.front()) == 0 &&
           is_row_wise(graph_, node, count_);
  }

  void replace(Node node, Role role) {
    switch (role) {
      case Role::kCount:
        // Only its shape is still read.
        add("ConstantOfShape", {integers(graph_.values[node.output()].type.shape)},
            {{"value", integer_tensor({1}, Integers{0})}}, node.output());
        return;
      case Role::kGather:
        reshape(node.input(0), graph_.values[node.output()].type.shape, node.output());
        return;
      case Role::kScatter: {
        const Shape shape = graph_.values[node.output()].type.shape;
        add("Where",
            {mask_as(mask_shape_, shape.size()), reshape(node.input(2), shape), node.input(0)}, {},
            node.output());
        return;
      }
      case Role::kIndexed: {
        // The rows that were left out must not fail its check.
        const size_t input = find_operator(node)->indices(OpView(graph_, node, {})).input;
        const TensorType type = graph_.values[node.input(input)].type;
        const ValueId zero = known({type.element, {}}, {Number(int64_t{0})});
        node.inputs[input] =
            add("Where", {mask_as({product(mask_shape_)}, type.rank()), node.input(input), zero});
        break;
      }
      case Role::kOther:
        break;
    }
    graph_.nodes.push_back(std::move(node));
  }

  ValueId mask_as(Shape shape, size_t rank) {
    shape.resize(rank, 1);
    return reshape(add("Cast", {non_zero_.input(0)}, {{"to", int64_t{element_code(kBool)}}}),
                   shape);
  }

  ValueId reshape(ValueId x, const Shape& shape, std::optional<ValueId> result = {}) {
    return add("Reshape", {x, integers(shape)}, {{"allowzero", int64_t{1}}}, result);
  }

  ValueId integers(Shape list) {
    std::vector<Element> elements;
    for (Dim& entry : list) {
      const std::optional<int64_t> number = entry.constant();
      elements.push_back(number ? Element(Number(*number)) : Element(std::move(entry)));
    }
    return known({kInt64, {std::ssize(list)}}, elements);
  }

  ValueId known(TensorType type, const std::vector<Element>& elements) {
    const ValueId id = new_value();
    graph_.values[id].type = std::move(type);
    set_contents(graph_.values[id], elements);
    return id;
  }

  ValueId new_value() {
    graph_.values.push_back({.name = origin_.name + "#" + std::to_string(graph_.values.size())});
    return graph_.values.size() - 1;
  }

  ValueId add(std::string op_type, const std::vector<ValueId>& inputs,
              decltype(Node::attributes) attributes = {}, std::optional<ValueId> result = {}) {
    Node node{.origin = {origin_.position, origin_.name, std::move(op_type)},
              .opset = std::max(graph_.opset, kOpset),
              .inputs = {inputs.begin(), inputs.end()},
              .outputs = {result ? *result : new_value()},
              .attributes = std::move(attributes)};
    infer_node(graph_, node, [&](Guard guard) { graph_.require(std::move(guard)); });
    return graph_.nodes.emplace_back(std::move(node)).output();
  }

  Graph& graph_;
  Node non_zero_;
  Dim count_;
  Shape mask_shape_;
  std::set<ValueId> lists_;  // Of the coordinates, one row for each element that is kept.
  Origin origin_;            // Of the node being replaced.
};

}  // namespace

std::vector<Firing> turn_masks_to_wheres(Graph& graph) {
  std::vector<Node> counts;
  std::ranges::copy_if(graph.nodes, std::back_inserter(counts),
                       [](const Node& node) { return is(node, "NonZero"); });
  std::vector<Firing> firings;
  for (Node& node : counts) {
    Masking masking(graph, std::move(node));
    if (masking.can_be_lifted()) firings.push_back({kMaskToWhere, std::move(masking).lift()});
  }
  return firings;
}

}  // namespace fluorite
