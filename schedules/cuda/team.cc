#include "schedules/cuda/team.h"

#include <algorithm>

#include "generators/arithmetic.h"
#include "generators/strict.h"
#include "schedules/cuda/indexing.h"
#include "schedules/pipeline.h"

namespace fluorite::cuda {
namespace {

using Halide::Expr;
using Halide::Func;
using Halide::Var;

// How many results one thread combines between barriers.
constexpr int kRadix = 8;

// The Funcs of one block. Each is over (member, team, block).
class Block {
 public:
  Block(const Team& form, const TiledStage& part, Translator& translate)
      : form_(form),
        part_(part),
        reduction_(part.stage.sum()),
        translate_(translate),
        teams_(kThreads / form.members) {}

  void define() {
    Halide::RDom r(0, teams_, 0, translate_.index(part_.grid.tiles()), "output");
    const Halide::LoopLevel per_block(translate_.output(), r.y);

    define_own_result();
    Func level = own_;
    if (form_.members > 1) level = shared(own_(member_, team_, block_), form_.members, per_block);
    own_.compute_at(form_.members > 1 ? Halide::LoopLevel(level, thread_)
                                      : Halide::LoopLevel(translate_.output(), r.x));
    int members = form_.members;
    for (; members > kRadix; members /= kRadix) {
      level = shared(fold(level, member_, members / kRadix, kRadix, team_, block_),
                     members / kRadix, per_block);
    }

    r.where(exists(r.x, r.y));
    const Point at = output_at(r.x, r.y);
    const Expr total = fold(level, 0, 1, members, r.x, r.y);
    translate_.store(part_.stage, at, translate_.finish(part_.stage, at, total), r)
        .gpu_threads(r.x)
        .gpu_blocks(r.y)
        .never_partition_all();
  }

 private:
  Expr exists(const Expr& team, const Expr& block) const {
    return block * teams_ + team < translate_.index(part_.grid.extents[0]);
  }

  Point output_at(const Expr& team, const Expr& block) const {
    return unflatten(translate_, part_.stage.extents, block * teams_ + team);
  }

  Expr combine(const Expr& a, const Expr& b) const {
    const Scalar any = reduction_.identity();
    return operation_expr({.op = reduction_.combine, .type = any.type(), .operands = {any, any}},
                          {a, b}, Device::kCuda);
  }

  // Combines `count` members' results, `spacing` apart.
  Expr fold(const Func& level, const Expr& first, int spacing, int count, const Expr& team,
            const Expr& block) const {
    if (count == 1) return level(first, team, block);
    return combine(fold(level, first, 2 * spacing, count / 2, team, block),
                   fold(level, first + spacing, 2 * spacing, count / 2, team, block));
  }

  void define_own_result() {
    const Expr terms = translate_.index(product(reduction_.extents));
    const int per_round = form_.members * form_.unroll;
    Halide::RDom turn(0, form_.unroll, 0, (terms - 1) / per_round + 1, "turn");
    const Expr position = turn.y * per_round + turn.x * form_.members + member_;

    Point at = output_at(team_, block_);
    turn.where(exists(team_, block_) && translate_.condition(part_.stage.when, at));
    std::ranges::move(unflatten(translate_, reduction_.extents, position), std::back_inserter(at));
    const Expr wanted = position < terms && translate_.condition(reduction_.when, at);
    const Expr identity = translate_.value(reduction_.identity(), at);
    const Expr term = translate_.value(reduction_.term(), at, {}, wanted);

    own_(member_, team_, block_) = identity;
    own_(member_, team_, block_) =
        combine(own_(member_, team_, block_), strict::select(wanted, term, identity));
    bound_outer_extents(own_, 0);
    own_.update().unroll(turn.x).never_partition_all();
  }

  // `value` for each member, in shared memory with the team innermost.
  Func shared(const Expr& value, int members, const Halide::LoopLevel& per_block) const {
    Func level("level");
    level(member_, team_, block_) = value;
    level.compute_at(per_block).store_in(Halide::MemoryType::GPUShared);
    level.bound(member_, 0, members)
        .bound(team_, 0, teams_)
        .reorder_storage(team_, member_, block_);
    bound_outer_extents(level, 2);
    if (form_.interleaved || members < form_.members) {
      level.reorder(team_, member_).fuse(team_, member_, thread_);
    } else {
      // An odd pitch puts a warp's members in different banks.
      level.align_storage(team_, teams_ | 1).fuse(member_, team_, thread_);
    }
    return level.gpu_threads(thread_).never_partition_all();
  }

  const Team& form_;
  const TiledStage& part_;
  const Reduction& reduction_;
  Translator& translate_;
  int teams_;
  Var member_{"member"}, team_{"team"}, block_{"block"}, thread_{"thread"};
  Func own_{"own"};
};

}  // namespace

void Team::define(const Routine& routine, PipelineBuilder& pipeline) const {
  Block(*this, routine.parts.front(), pipeline.translator()).define();
}

}  // namespace fluorite::cuda
