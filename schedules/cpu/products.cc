#include "schedules/cpu/products.h"

#include "generators/arithmetic.h"

namespace fluorite::cpu {
namespace {

using Halide::Expr;
using Halide::reinterpret;
using Halide::Internal::Call;
using namespace Halide::Internal;  // NOLINT(google-build-using-namespace): the pass is all IR.

constexpr char kDotBytes[] = "dot_bytes";

// Halide finds its dot products in sums across lanes, which exist only once loops are vectors.
class SpellDotBytes : public IRMutator {
 public:
  explicit SpellDotBytes(const Halide::Target& target)
      : has_instruction_(target.features_any_of(
            {Halide::Target::AVX512_Zen4, Halide::Target::AVX512_SapphireRapids})) {}

 private:
  using IRMutator::visit;

  Expr visit(const Call* op) override {
    if (op->name != kDotBytes) return IRMutator::visit(op);
    const Expr total = mutate(op->args[0]), a = mutate(op->args[1]), b = mutate(op->args[2]);
    const int lanes = op->type.lanes();
    const auto dot = [&](const Expr& x, const Expr& y) {
      const Expr products = cast(Halide::Int(32, x.type().lanes()), widening_mul(x, y));
      return VectorReduce::make(VectorReduce::Add, products, lanes);
    };
    if (has_instruction_) {
      return total + dot(reinterpret(Halide::UInt(8, 4 * lanes), a),
                         reinterpret(Halide::Int(8, 4 * lanes), b));
    }
    // The even bytes and then the odd ones, as 16-bit numbers.
    const Halide::Type halves = Halide::Int(16, 2 * lanes);
    const Expr x = reinterpret(halves, a), y = reinterpret(halves, b);
    return total + dot(x & 0xff, y << 8 >> 8) + dot(x >> 8 & 0xff, y >> 8);
  }

  bool has_instruction_;
};

}  // namespace

void accumulate(Halide::FuncRef sum, Op multiply, const Expr& a, const Expr& b,
                PipelineBuilder& pipeline) {
  sum = cast(a.type(), 0);
  if (multiply == Op::kDotBytes) {
    sum = Call::make(a.type(), kDotBytes, {sum, a, b}, Call::PureExtern);
    pipeline.add_pass(
        std::make_unique<SpellDotBytes>(Halide::Target(pipeline.machine().halide_target)));
  } else {
    sum = a.type().is_float() ? sum + a * b : multiply_add(multiply, sum, a, b, Device::kCpu);
  }
}

}  // namespace fluorite::cpu
