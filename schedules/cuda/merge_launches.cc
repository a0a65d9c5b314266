#include <algorithm>
#include <ranges>
#include <span>

#include "ir/error.h"
#include "schedules/cuda/passes.h"

namespace fluorite::cuda {
namespace {

using Halide::Expr;
using namespace Halide::Internal;  // NOLINT(google-build-using-namespace): the pass is all IR.

constexpr int kMaxParameterBytes = 4096;

using Lets = std::vector<std::pair<std::string, Expr>>;

struct Piece {
  const For* loop = nullptr;  // Over blocks.
  Expr blocks;
  int parameter_bytes = 0;
};

// Halide adds up a kernel's shared allocations, but places every one of them at address 0. So
// pieces give up theirs, and the kernel asks once for the most that any needs. Threads likewise.
class PoolResources : public IRMutator {
 public:
  explicit PoolResources(Expr threads) : threads_(std::move(threads)) {}

  int shared_bytes = 0;

 private:
  using IRMutator::visit;

  Stmt visit(const Allocate* op) override {
    if (op->memory_type != Halide::MemoryType::GPUShared) return IRMutator::visit(op);
    const auto elements = as_const_int(simplify(op->extents.front()));
    ensure(elements.has_value(), "shared memory has a constant size");
    shared_bytes =
        std::max(shared_bytes, static_cast<int>(elements.value_or(0)) * op->type.bytes());
    return Allocate::make(op->name, op->type, op->memory_type, {0}, op->condition,
                          mutate(op->body));
  }

  Stmt visit(const For* op) override {
    if (op->for_type != ForType::GPUThread) return IRMutator::visit(op);
    if (equal(threads_, op->extent)) return op;
    const Expr takes_part = Variable::make(Halide::Int(32), op->name) < op->extent;
    return For::make(op->name, 0, threads_, op->for_type, op->partition_policy, op->device_api,
                     IfThenElse::make(takes_part, op->body));
  }

  Expr threads_;
};

// A piece has fewer than the others where Halide found that its result needs no sum, as in s - s.
Expr most_threads(std::span<const Piece> pieces) {
  struct Finder : IRVisitor {
    Expr most = 1;
    using IRVisitor::visit;
    void visit(const For* op) override {
      if (op->for_type == ForType::GPUThread) most = simplify(max(most, op->extent));
      IRVisitor::visit(op);
    }
  } finder;
  for (const Piece& piece : pieces) piece.loop->accept(&finder);
  return finder.most;
}

int parameter_bytes(const For* loop) {
  Closure closure;
  closure.include(loop->body, loop->name);
  size_t bytes = closure.buffers.size() * sizeof(void*) + sizeof(int32_t);  // And its first block.
  for (const auto& [name, type] : closure.vars) bytes += type.bytes();
  return static_cast<int>(bytes);
}

// Halide would have the host read the condition of a select, to skip a stage that only one side
// needs. This leaves such reads to the kernel.
class SinkLoads : public IRMutator {
  using IRMutator::visit;

  Stmt visit(const For* op) override { return op; }

  Stmt visit(const LetStmt* op) override {
    if (!reads_memory(op->value)) return IRMutator::visit(op);
    return mutate(substitute(op->name, op->value, op->body));
  }
};

// The host's side of a pipeline: its kernels, and the values that it computes for them. The rest
// tracks which device holds each buffer, and ours are always on the GPU.
class HostSide : public IRVisitor {
 public:
  Lets lets;
  std::vector<Piece> pieces;

 private:
  using IRVisitor::visit;

  void visit(const LetStmt* op) override {
    const auto earlier = std::ranges::find(lets, op->name, &Lets::value_type::first);
    if (earlier == lets.end())
      lets.emplace_back(op->name, op->value);
    else
      ensure(graph_equal(earlier->second, op->value), "a name has one value on the host");
    op->body.accept(this);
  }

  void visit(const IfThenElse* op) override {
    for (const auto& [taken, branch] :
         {std::pair(op->condition, op->then_case), {!op->condition, op->else_case}}) {
      const ScopedValue<Expr> inside(reached_, reached_ && taken);
      if (branch.defined()) branch.accept(this);
    }
  }

  void visit(const For* op) override {
    ensure(op->for_type == ForType::GPUBlock, "the host runs no loop of its own");
    pieces.push_back({.loop = op,
                      .blocks = select(reached_, max(op->extent, 0), 0),
                      .parameter_bytes = parameter_bytes(op)});
  }

  Expr reached_ = const_true();
};

// Finds a block's piece by bisection. Piece k has the blocks from starts[k] on.
Stmt dispatch(const Expr& block, std::span<const Stmt> bodies, std::span<const Expr> starts) {
  if (bodies.size() == 1) return bodies.front();
  const size_t half = bodies.size() / 2;
  return IfThenElse::make(block < starts[half],
                          dispatch(block, bodies.first(half), starts.first(half)),
                          dispatch(block, bodies.subspan(half), starts.subspan(half)));
}

Stmt one_kernel(std::span<const Piece> pieces, Lets& lets) {
  const For& first = *pieces.front().loop;
  const Expr block = Variable::make(Halide::Int(32), first.name);
  std::vector<Expr> starts = {0};
  std::vector<Stmt> bodies;
  PoolResources pool(most_threads(pieces));
  for (const Piece& piece : pieces) {
    const Stmt body = pool.mutate(piece.loop->body);
    bodies.push_back(bodies.empty() ? body
                                    : LetStmt::make(piece.loop->name, block - starts.back(), body));
    lets.emplace_back(unique_name('b'), starts.back() + piece.blocks);
    starts.push_back(Variable::make(Halide::Int(32), lets.back().first));
  }
  const Stmt body =
      Allocate::make("shared", Halide::UInt(8), Halide::MemoryType::GPUShared, {pool.shared_bytes},
                     const_true(), dispatch(block, bodies, starts));
  return For::make(first.name, 0, starts.back(), first.for_type, first.partition_policy,
                   first.device_api, body);
}

class MergeLaunches : public IRMutator {
 public:
  using IRMutator::mutate;

  Stmt mutate(const Stmt& pipeline) override {
    const Stmt sunk = SinkLoads().mutate(pipeline);
    HostSide host;
    sunk.accept(&host);

    Stmt merged = Evaluate::make(0);
    for (std::span<const Piece> left = host.pieces; !left.empty();) {
      size_t count = 1;
      for (int bytes = left.front().parameter_bytes; count < left.size(); ++count) {
        bytes += left[count].parameter_bytes;
        if (bytes > kMaxParameterBytes) break;
      }
      merged = Block::make(merged, one_kernel(left.first(count), host.lets));
      left = left.subspan(count);
    }
    for (const auto& [name, value] : std::views::reverse(host.lets)) {
      if (!stmt_uses_var(merged, name)) continue;
      ensure(!reads_memory(value), "the host reads no memory of the device");
      merged = LetStmt::make(name, value, merged);
    }
    return merged;
  }
};

}  // namespace

bool reads_memory(const Expr& value) {
  struct Finder : IRGraphVisitor {
    bool found = false;
    using IRGraphVisitor::visit;
    void visit(const Load* /*op*/) override { found = true; }
  } finder;
  value.accept(&finder);
  return finder.found;
}

Pass merge_launches_pass() { return std::make_unique<MergeLaunches>(); }

}  // namespace fluorite::cuda
