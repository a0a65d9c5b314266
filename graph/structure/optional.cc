// The operators on optionals. One that is present is just its element.

#include "graph/structure/operators.h"
#include "graph/structure/tracer.h"

namespace fluorite {
namespace {

bool is_present(const Tracer& tracer, const Node& source) {
  return !source.inputs.empty() && source.inputs[0] && !is_absent(tracer.input(source, 0));
}

void trace_optional(Tracer& tracer, const Node& source) {
  const Traced absent = Sequence{.is_absent = true};
  tracer.define(source, {is_present(tracer, source) ? tracer.input(source, 0) : absent});
}

void trace_has_element(Tracer& tracer, const Node& source) {
  const Dim answer = is_present(tracer, source) ? 1 : 0;
  tracer.define(source, {tracer.add_known(tracer.output_name(source, 0), {kBool}, {answer})});
}

void trace_get_element(Tracer& tracer, const Node& source) {
  tracer.define(source, {tracer.present_input(source, 0)});
}

constexpr StructureDef kOps[] = {
    {"Optional", trace_optional},
    {"OptionalGetElement", trace_get_element},
    {"OptionalHasElement", trace_has_element},
};

}  // namespace

std::span<const StructureDef> optional_operators() { return kOps; }

}  // namespace fluorite
