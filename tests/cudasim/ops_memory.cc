// Loads, stores, atomics and asynchronous copies.
#include <atomic>

#include "access.h"
#include "decoder.h"
#include "floats.h"
#include "launch.h"

namespace cudasim {
namespace {

constexpr u32 Synchronizing = 1;  // the mode of a volatile or ordered access

// Operands: the elements, then the address.
template <class T>
void load(Warp& w, const Instr& in, u32 mask) {
  Access a(in, Intent::Read, in.bytes);
  a.synchronizing = in.mode;
  w.polls += in.mode;
  a.setAddresses(w, in.op[in.dests], in.wideAddress, in.offset);
  a.resolve(w, in.space, mask);
  for (int i = 0; i < in.dests; i++) {
    Cell<T>* to = w.cells<Cell<T>>(in.op[i]);
    auto fetch = [&](int lane) { to[lane] = reinterpret_cast<const T*>(a.host[lane])[i]; };
    if (mask == ~0u)
      for (int lane = 0; lane < 32; lane++) fetch(lane);
    else
      for (int lane : Lanes{mask}) fetch(lane);
  }
}

template <class T>
void store(Warp& w, const Instr& in, u32 mask) {
  int count = in.operands - 1;
  T values[32 * 8];
  for (int i = 0; i < count; i++)
    for (int lane = 0; lane < 32; lane++)
      values[lane * count + i] = w.cells<Cell<T>>(in.op[i])[lane];
  Access a(in, Intent::Write, in.bytes);
  a.synchronizing = in.mode;
  a.written = reinterpret_cast<const u8*>(values);
  a.setAddresses(w, in.op[count], in.wideAddress, in.offset);
  a.resolve(w, in.space, mask);
  for (int i = 0; i < count; i++)
    for (int lane : Lanes{mask}) reinterpret_cast<T*>(a.host[lane])[i] = values[lane * count + i];
}

// A kernel parameter at an offset known to be in range.
template <class T>
void loadParameter(Warp& w, const Instr& in, u32 mask) {
  for (int i = 0; i < in.dests; i++) {
    T value;
    memcpy(&value, &w.block->launch->arguments[in.offset + i * sizeof(T)], sizeof(T));
    alignas(64) Cell<T> out[32];
    std::fill_n(out, 32, value);
    w.write(in.op[i], out, mask);
  }
}

template <class Make>
Handler forElement(Type type, Make make) {
  if (type == Type::S8) return make(s8{});
  if (type == Type::S16) return make(s16{});
  u32 bytes = sizeOf(type);
  return bytes == 1   ? make(u8{})
         : bytes == 2 ? make(u16{})
         : bytes == 4 ? make(u32{})
                      : make(u64{});
}

// Consumes the modifiers for ordering and caching; true if the access may be used to synchronize.
bool takeOrdering(Decoder& d) {
  d.ignoreFlags("L1::");
  d.ignoreFlags("L2::");
  d.choice({"ca", "cg", "cs", "lu", "cv", "wb", "wt"});
  d.choice({"cta", "cluster", "gpu", "sys"});
  return d.choice({"weak", "volatile", "relaxed", "acquire", "release", "acq_rel", "sc"}) > 0;
}

Instr& emitAccess(Decoder& d, Handler run, const std::vector<Ref>& dests, std::vector<Ref> sources,
                  Decoder::Address at, u32 bytes) {
  if (at.space == Space::Shared || at.space == Space::Generic)
    d.kernel.sharedGranule = std::min(d.kernel.sharedGranule, bytes);
  d.unit = at.space == Space::Param || at.space == Space::Frame ? Unit::Move : Unit::Memory;
  sources.push_back(at.base);
  Instr& in = d.emit(run, dests, sources);
  in.space = at.space;
  in.wideAddress = at.wide;
  in.offset = at.offset;
  in.bytes = bytes;
  return in;
}

void decodeLoadStore(Decoder& d, bool isLoad) {
  if (d.flag("L2::cache_hint")) d.operand(2);
  bool synchronizing = takeOrdering(d);
  if (isLoad) d.flag("nc");
  u32 count = 1 << (1 + d.choice({"v2", "v4", "v8"}));
  Type type = d.type();
  u32 bytes = count * sizeOf(type);
  if (type == Type::Pred || bytes > 16) d.reject();
  Decoder::Address at = d.address(d.operand(isLoad), d.space());
  std::vector<Ref> values;
  for (const Operand& o : d.elements(!isLoad, count))
    values.push_back(isLoad ? d.dest(o, type) : d.source(o, type));

  if (isLoad && at.space == Space::Param && at.base & constantBit) {
    at.offset += d.kernel.constants[(at.base & ~constantBit) / sizeof(Row)].cells[0];
    if (at.offset < 0 || at.offset + bytes > d.kernel.parameterBytes)
      d.reject("outside the kernel's parameters");
    emitAccess(d, forElement(type, []<class T>(T) { return &loadParameter<T>; }), values, {}, at,
               bytes);
  } else if (isLoad) {
    emitAccess(d, forElement(type, []<class T>(T) { return &load<T>; }), values, {}, at, bytes)
        .mode = synchronizing * Synchronizing;
  } else {
    emitAccess(d, forElement(type, []<class T>(T) { return &store<T>; }), {}, values, at, bytes)
        .mode = synchronizing * Synchronizing;
  }
}

// Operands: the old value, b, c, the address. Update gives the new value.
template <class T, class Update>
void atomic(Warp& w, const Instr& in, u32 mask) {
  using Bits = std::conditional_t<sizeof(T) == 2, u16, Cell<T>>;
  Access a(in, Intent::Atomic, sizeof(T));
  a.setAddresses(w, in.op[3], in.wideAddress, in.offset);
  a.resolve(w, in.space, mask);
  w.polls += in.mode;
  auto operand = [&](int i, int lane) { return fromCell<T>(w.cells<Cell<T>>(in.op[i])[lane]); };
  for (int lane : Lanes{mask}) {
    std::atomic_ref<Bits> target(*reinterpret_cast<Bits*>(a.host[lane]));
    T b = operand(1, lane), c = operand(2, lane);
    Bits old = target.load();
    while (!target.compare_exchange_weak(old, toCell(T(Update{}(fromCell<T>(old), b, c))))) {
    }
    w.cells<Cell<T>>(in.op[0])[lane] = old;
  }
}

template <class T, class Update>
Handler atomicOf(Update) {
  return &atomic<T, Update>;
}

template <class Format>
Handler halfAtomicAdd(bool pair) {
  static constexpr auto add = [](u32 a, u32 b) {
    return Format::narrow(narrowSticky(double(Format::widen(a)) + Format::widen(b)));
  };
  return pair ? atomicOf<u32>(
                    [](u32 a, u32 b, u32) { return add(a, b) | add(a >> 16, b >> 16) << 16; })
              : atomicOf<u16>([](u16 a, u16 b, u16) { return add(a, b); });
}

enum AtomicOp { Add, Min, Max, And, Or, Xor, Increment, Decrement, Exchange, CompareAndSwap };

Handler atomicHandler(Decoder& d, int op, Type type, Space space) {
  if (op < 0 || (isFloat(type) && op != Add)) d.reject();
  if (isHalf(type))
    return type >= Type::BF16 ? halfAtomicAdd<BFloat>(sizeOf(type) == 4)
                              : halfAtomicAdd<Half>(sizeOf(type) == 4);
  if (type == Type::F64) return atomicOf<double>([](double a, double b, double) { return a + b; });
  if (type == Type::F32 && space == Space::Shared)
    return atomicOf<float>([](float a, float b, float) { return a + b; });
  if (type == Type::F32)
    return atomicOf<float>([](float a, float b, float) {
      return flushSubnormal(flushSubnormal(a) + flushSubnormal(b));
    });
  return forInteger(d, type, [&]<class T>(T) {
    Handler handlers[] = {atomicOf<T>([](T a, T b, T) { return a + b; }),
                          atomicOf<T>([](T a, T b, T) { return std::min(a, b); }),
                          atomicOf<T>([](T a, T b, T) { return std::max(a, b); }),
                          atomicOf<T>([](T a, T b, T) { return a & b; }),
                          atomicOf<T>([](T a, T b, T) { return a | b; }),
                          atomicOf<T>([](T a, T b, T) { return a ^ b; }),
                          atomicOf<T>([](T a, T b, T) { return a >= b ? 0 : a + 1; }),
                          atomicOf<T>([](T a, T b, T) { return a == 0 || a > b ? b : a - 1; }),
                          atomicOf<T>([](T, T b, T) { return b; }),
                          atomicOf<T>([](T a, T b, T c) { return a == b ? c : a; })};
    return handlers[op];
  });
}

void decodeAtomic(Decoder& d, bool hasResult) {
  takeOrdering(d);
  d.flag("noftz");
  int op = d.choice({"add", "min", "max", "and", "or", "xor", "inc", "dec", "exch", "cas"});
  Type type = d.type();
  Decoder::Address at = d.address(d.operand(hasResult), d.space());
  Ref b = d.source(hasResult + 1, type),
      c = op == CompareAndSwap ? d.source(hasResult + 2, type) : b;
  Ref old = hasResult ? d.dest(0, type) : d.scratch(type);
  emitAccess(d, atomicHandler(d, op, type, at.space), {old}, {b, c}, at, sizeOf(type)).mode =
      hasResult;
}

// cp.async reads its source at once, but its destination holds poison until the copy is waited for.
// Operands: bytes to read, source, source offset, destination.
void startCopy(Warp& w, const Instr& in, u32 mask) {
  const u32* wanted = w.cells(in.op[0]);
  Access from(in, Intent::Read, in.bytes), to(in, Intent::Write, in.bytes);
  from.setAddresses(w, in.op[1], true, *w.cells<s64>(in.op[2]));
  u32 whole = 0;
  for (int lane : Lanes{mask}) whole |= u32(wanted[lane] >= in.bytes) << lane;
  if (whole) from.resolve(w, Space::Global, whole);

  PendingCopy& copy = w.copies.emplace_back(PendingCopy{&in, w.copyGroup, mask});
  for (int lane : Lanes{whole}) memcpy(copy.data + lane * in.bytes, from.host[lane], in.bytes);
  for (int lane : Lanes{mask & ~whole}) {
    if (!wanted[lane]) continue;
    if (from.address[lane] % in.bytes)
      w.fault(MisalignedAddress, in, lane, "misaligned source of cp.async");
    Access last = from;
    last.bytes = 1;
    last.address[lane] += wanted[lane] - 1;
    last.resolve(w, Space::Global, 1u << lane);
    memcpy(copy.data + lane * in.bytes, last.host[lane] + 1 - wanted[lane], wanted[lane]);
  }
  to.written = copy.data;
  to.setAddresses(w, in.op[3], in.wideAddress, in.offset);
  to.resolve(w, Space::Shared, mask);
  std::copy_n(to.address, 32, copy.address);
  for (int lane : Lanes{mask}) poison(to.host[lane], in.bytes);
}

void commitCopies(Warp& w, const Instr&, u32) { w.copyGroup++; }

// Completes all but the newest `mode` groups.
void waitForCopies(Warp& w, const Instr& in, u32) {
  for (; !w.copies.empty() && w.copies.front().group + in.mode < w.copyGroup;
       w.copies.pop_front()) {
    const PendingCopy& copy = w.copies.front();
    Access to(*copy.instr, Intent::Write, copy.instr->bytes);
    to.written = copy.data;
    for (int lane : Lanes{copy.mask}) {
      to.address[lane] = copy.address[lane];
      to.host[lane] = &w.block->shared[copy.address[lane]];
      memcpy(to.host[lane], copy.data + lane * to.bytes, to.bytes);
    }
    if (w.block->races) w.block->races->check(w, to, copy.mask);
  }
}

void decodeCopy(Decoder& d) {
  d.unit = Unit::Control;
  if (d.flag("commit_group")) {
    d.emit(commitCopies, {}, {});
  } else if (d.flag("wait_group")) {
    u32 newest = d.immediate(0);
    d.emit(waitForCopies, {}, {}).mode = newest;
  } else if (d.flag("wait_all")) {
    d.emit(commitCopies, {}, {});
    d.emit(waitForCopies, {}, {});
  } else {
    size_t operands = d.operandCount() - d.flag("L2::cache_hint");
    if (operands < d.operandCount()) d.operand(operands);
    takeOrdering(d);
    if (d.flag("bulk") || !d.flag("global") || d.space() != Space::Shared) d.reject();
    u32 bytes = d.immediate(2);
    Decoder::Address from = d.address(d.operand(1), Space::Global);
    if ((bytes != 4 && bytes != 8 && bytes != 16) || !from.wide) d.reject();
    Ref wanted = operands > 3 ? d.source(3, Type::U32) : d.constant(bytes);
    if (operands > 3 && d.isPredicate(d.operand(3)))
      wanted = d.compute(lanewise([](u32 ignore, u32 bytes) { return bytes & ~ignore; }), Type::U32,
                         {wanted, d.constant(bytes)});
    emitAccess(d, startCopy, {}, {wanted, from.base, d.constant(from.offset, Type::S64)},
               d.address(d.operand(0), Space::Shared), bytes);
  }
}

}  // namespace

bool decodeMemory(Decoder& d) {
  std::string_view op = d.opcode;
  if (op == "ld" || op == "ldu" || op == "st") {
    decodeLoadStore(d, op != "st");
  } else if (op == "atom" || op == "red") {
    decodeAtomic(d, op == "atom");
  } else if (op == "cp" && d.flag("async")) {
    decodeCopy(d);
  } else if (op == "membar" || op == "fence") {
    takeOrdering(d);
    d.flag("gl");
    d.unit = Unit::Control;
    d.emit([](Warp&, const Instr&, u32) { std::atomic_thread_fence(std::memory_order_seq_cst); },
           {}, {});
  } else if (op == "prefetch" || op == "prefetchu") {  // a hint that cannot fault
    takeOrdering(d);
    d.choice({"L1", "L2"});
    d.address(d.operand(0), d.space());
  } else {
    return false;
  }
  return true;
}

}  // namespace cudasim
