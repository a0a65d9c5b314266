#include "generators/packing.h"

namespace fluorite {

Stage pack_weights(const Stage& contraction, const Shape& extents, const Index& source,
                   const Dim& present, Program& program) {
  using Role = Buffer::Role;
  const Scalar weight =
      only_when(transform_dims(contraction.sum().factors[1], axis_substitution(source)), present);
  Stage packing{.extents = extents,
                .value = select(present, weight, Scalar::constant(weight.type(), int64_t{0})),
                .origins = contraction.origins};

  const bool at_load = program.is_constant(packing);
  if (!at_load) packing.active = contraction.active;
  const BufferId buffer = program.add_buffer({
      .name = program.buffers[contraction.store.buffer].name + " (packed weights)",
      .role = at_load ? Role::kDerived : Role::kIntermediate,
      .type = weight.type(),
      .size = product(extents),
  });
  packing.store = {.buffer = buffer, .shape = extents, .index = axes(extents.size())};
  return simplify(packing, program.facts);
}

Stage with_packed_weights(Stage contraction, const Stage& packing) {
  Reduction sum = contraction.sum();
  sum.factors[1] = Scalar::load(
      packing.value.type(),
      {.buffer = packing.store.buffer, .shape = {product(packing.store.shape)}, .index = {0}});
  contraction.reduction = std::move(sum);
  return contraction;
}

}  // namespace fluorite
