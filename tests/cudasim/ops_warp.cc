// Special registers, barriers, shuffles and votes.
#include <chrono>

#include "decoder.h"
#include "launch.h"

namespace cudasim {
namespace {

// Operand 0 receives Value{}(warp, lane, mode).
template <class Value>
Handler special(Value) {
  return [](Warp& w, const Instr& in, u32 mask) {
    alignas(64) Cell<decltype(Value{}(w, 0u, 0u))> out[32];
    for (u32 lane = 0, mode = in.mode; lane < 32; lane++) out[lane] = Value{}(w, lane, mode);
    w.write(in.op[0], out, mask);
  };
}

u32 component(const Dim3& d, u32 axis) { return axis == 0 ? d.x : axis == 1 ? d.y : d.z; }

void readClock(Warp& w, const Instr& in, u32 mask) {
  u64 now = std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count();
  for (int lane : Lanes{mask}) w.cells<u64>(in.op[0])[lane] = now;
}

enum ShuffleMode { ShuffleUp, ShuffleDown, Butterfly, Indexed };

// Operands: value, in-range predicate; a, b, c, members. A lane that takes no part yields poison.
void shuffle(Warp& w, const Instr& in, u32 mask) {
  const u32 *a = w.cells(in.op[2]), *b = w.cells(in.op[3]), *c = w.cells(in.op[4]);
  alignas(64) u32 from[32], value[32], inRange[32];
  for (s32 lane = 0, mode = in.mode; lane < 32; lane++) {
    s32 delta = b[lane] & 31, segment = c[lane] >> 8 & 31;
    s32 first = lane & segment, limit = first | (c[lane] & 31 & ~segment);
    s32 source = mode == ShuffleUp     ? lane - delta
                 : mode == ShuffleDown ? lane + delta
                 : mode == Butterfly   ? lane ^ delta
                                       : first | (delta & ~segment);
    bool valid = mode == ShuffleUp ? source >= limit : source <= limit;
    from[lane] = valid ? source : lane;
    inRange[lane] = toCell(valid);
  }
  for (int lane = 0; lane < 32; lane++)
    value[lane] = mask >> from[lane] & 1 ? a[from[lane]] : poisonWord;
  w.write(in.op[0], value, mask);
  w.write(in.op[1], inRange, mask);
}

enum VoteMode { All, Any, Uniform, Ballot };

// Operands: result; predicate, members.
void vote(Warp& w, const Instr& in, u32 mask) {
  u32 yes = w.predicateMask(in.op[1]);
  for (int lane : Lanes{mask}) {
    u32 voters = w.cells(in.op[2])[lane] & mask, ballot = voters & yes;
    bool outcome = in.mode == All   ? ballot == voters
                   : in.mode == Any ? ballot != 0
                                    : ballot == voters || !ballot;
    w.cells(in.op[0])[lane] = in.mode == Ballot ? ballot : toCell(outcome);
  }
}

// Operands: result, predicate; value, members. Mode 1 is match.all.
void match(Warp& w, const Instr& in, u32 mask) {
  const u64* value = w.cells<u64>(in.op[2]);
  for (int lane : Lanes{mask}) {
    u32 members = w.cells(in.op[3])[lane] & mask, same = 0;
    for (int other : Lanes{members}) same |= u32(value[other] == value[lane]) << other;
    w.cells(in.op[0])[lane] = in.mode && same != members ? 0 : same;
    w.cells(in.op[1])[lane] = toCell(same == members);
  }
}

// Operands: result; value, members.
template <class T>
void reduce(Warp& w, const Instr& in, u32 mask) {
  const T* value = w.cells<T>(in.op[1]);
  alignas(64) u32 out[32] = {};
  for (int lane : Lanes{mask}) {
    T total = value[lane];
    for (int other : Lanes{w.cells(in.op[2])[lane] & mask & ~(1u << lane)}) {
      T x = value[other], results[] = {total + x, std::min(total, x), std::max(total, x),
                                       total & x, total | x,          total ^ x};
      total = results[in.mode];
    }
    out[lane] = total;
  }
  w.write(in.op[0], out, mask);
}

// Without .sync, an instruction of before sm_70 involves just the active lanes.
void emitCollective(Decoder& d, Handler run, int mode, const std::vector<Ref>& dests,
                    std::vector<Ref> sources) {
  if (mode < 0) d.reject();
  bool sync = d.flag("sync");
  sources.push_back(sync ? d.source(d.operandCount() - 1, Type::B32) : d.constant(~0u));
  Instr& in = d.emit(run, dests, sources);
  in.flow = sync ? Flow::Collective : Flow::Next;
  in.mode = mode;
}

std::vector<Ref> valueAndPredicate(Decoder& d) {
  const Operand& o = d.operand(0);
  if (o.kind == Operand::Pair)
    return {d.dest(o.items[0], Type::B32), d.dest(o.items[1], Type::Pred)};
  return {d.dest(o, Type::B32), d.scratch(Type::Pred)};
}

void decodeBarrier(Decoder& d) {
  d.unit = Unit::Control;
  if (d.flag("warp")) return emitCollective(d, nullptr, 0, {}, {});
  d.flag("cta");
  u32 mode = d.flag("aligned") || d.opcode == "bar" ? +Aligned : 0;
  std::vector<Ref> dests;
  Ref predicate = d.constant(0);
  size_t first = 0, count = d.operandCount();
  if (d.flag("red")) {
    int op = d.choice({"popc", "and", "or"});
    if (op < 0 || count < 3) d.reject();
    mode |= CountTrue << op;
    dests = {d.dest(first++, d.type())};
    predicate = d.source(--count, Type::Pred);
  } else if (d.flag("arrive")) {
    mode |= ArriveOnly;
  } else if (!d.flag("sync")) {
    d.reject();
  }
  Instr& in =
      d.emit(nullptr, dests,
             {d.source(first, Type::U32),
              first + 1 < count ? d.source(first + 1, Type::U32) : d.constant(0), predicate});
  in.flow = Flow::Barrier;
  in.mode = mode;
}

}  // namespace

Ref specialRegister(Decoder& d, std::string_view name, Type type) {
  u32 axis = 0;
  if (name.ends_with(".x") || name.ends_with(".y") || name.ends_with(".z")) {
    axis = name.back() - 'x';
    name.remove_suffix(2);
  }
  if (name == "WARP_SZ") return d.constant(32, type);
  if (name == "%nsmid") return d.constant(h100::sms, type);
  if (name == "%clock" || name == "%clock64" || name == "%globaltimer") {
    Ref now = d.compute(readClock, Type::U64, {});
    return sizeOf(type) == 8 ? now : d.compute(lanewise([](u64 x) { return u32(x); }), type, {now});
  }
  static const std::pair<std::string_view, Handler> table[] = {
      {"%tid", special([](Warp& w, u32 lane, u32 axis) { return w.threadId[axis][lane]; })},
      {"%ntid",
       special([](Warp& w, u32, u32 axis) { return component(w.block->launch->block, axis); })},
      {"%ctaid", special([](Warp& w, u32, u32 axis) { return component(w.block->id, axis); })},
      {"%nctaid",
       special([](Warp& w, u32, u32 axis) { return component(w.block->launch->grid, axis); })},
      {"%laneid", special([](Warp&, u32 lane, u32) { return lane; })},
      {"%warpid", special([](Warp& w, u32, u32) { return w.index; })},
      {"%smid", special([](Warp& w, u32, u32) { return w.block->id.x % h100::sms; })},
      {"%lanemask_eq", special([](Warp&, u32 lane, u32) { return 1u << lane; })},
      {"%lanemask_lt", special([](Warp&, u32 lane, u32) { return (1u << lane) - 1; })},
      {"%lanemask_le", special([](Warp&, u32 lane, u32) { return (2u << lane) - 1; })},
      {"%lanemask_gt", special([](Warp&, u32 lane, u32) { return ~1u << lane; })},
      {"%lanemask_ge", special([](Warp&, u32 lane, u32) { return ~0u << lane; })},
      {"%dynamic_smem_size",
       special([](Warp& w, u32, u32) { return w.block->launch->dynamicSharedBytes; })},
  };
  for (auto [known, run] : table) {
    if (known != name || sizeOf(type) == 8) continue;
    Instr& in = d.emit(run, {d.scratch(type)}, {});
    in.mode = axis;
    return in.op[0];
  }
  return noRef;
}

bool decodeWarp(Decoder& d) {
  constexpr Type B32 = Type::B32;
  if (d.opcode == "bar" || d.opcode == "barrier") {
    decodeBarrier(d);
  } else if (d.opcode == "shfl" && d.flag("b32")) {
    d.unit = Unit::Memory;
    emitCollective(d, shuffle, d.choice({"up", "down", "bfly", "idx"}), valueAndPredicate(d),
                   {d.source(1, B32), d.source(2, B32), d.source(3, B32)});
  } else if (d.opcode == "vote") {
    emitCollective(d, vote, d.choice({"all", "any", "uni", "ballot"}), {d.dest(0, d.type())},
                   {d.source(1, Type::Pred)});
  } else if (d.opcode == "match") {
    Type type = d.type();
    Ref value =
        d.compute(sizeOf(type) == 8 ? moveHandler(type) : lanewise([](u32 x) { return u64(x); }),
                  Type::B64, {d.source(1, type)});
    emitCollective(d, match, d.choice({"any", "all"}), valueAndPredicate(d), {value});
  } else if (d.opcode == "redux" && !isFloat(d.peekType())) {
    Handler run = isSigned(d.type()) ? reduce<s32> : reduce<u32>;
    emitCollective(d, run, d.choice({"add", "min", "max", "and", "or", "xor"}), {d.dest(0, B32)},
                   {d.source(1, B32)});
  } else if (d.opcode == "activemask" && d.flag("b32")) {
    Handler run = [](Warp& w, const Instr& in, u32 mask) {
      for (int lane : Lanes{mask}) w.cells(in.op[0])[lane] = mask;
    };
    d.simple(run, B32, {});
  } else if (d.opcode == "nanosleep" && d.flag("u32")) {
    d.emit([](Warp& w, const Instr&, u32) { w.polls++; }, {}, {d.source(0, B32)});
  } else {
    return false;
  }
  return true;
}

}  // namespace cudasim
