// Comparison and selection.
#include "decoder.h"
#include "floats.h"

namespace cudasim {
namespace {

// A comparison is the set of outcomes that make it true.
enum Outcome : u32 { Less = 1, Equal = 2, Greater = 4, Unordered = 8 };

u32 takeComparison(Decoder& d) {
  // The index of a name, plus one, is its set of outcomes.
  int found = d.choice(
      {"lt", "eq", "le", "gt", "ne", "ge", "num", "nan", "ltu", "equ", "leu", "gtu", "neu", "geu"});
  if (found < 0) found = d.choice({"lo", "", "ls", "hi", "", "hs"});
  if (found < 0) d.reject();
  return found + 1;
}

template <class T>
Handler comparer() {
  return lanewise([](T a, T b, u32 wanted) {
    return ((a < b ? Less : a == b ? Equal : a > b ? Greater : Unordered) & wanted) != 0;
  });
}

// Compares operands 1 and 2, or one half of each, into `result`.
void compare(Decoder& d, Ref result, Type type, u32 wanted, bool ftz, u32 half) {
  std::vector<Ref> sources{d.source(1, type), d.source(2, type)};
  for (Ref& r : sources) {
    if (isHalf(type)) {
      Handler widen = type >= Type::BF16
                          ? lanewise([](u32 x, u32 shift) { return BFloat::widen(x >> shift); })
                      : ftz ? lanewise([](u32 x, u32 shift) {
                          return x >> shift & Half::infinity ? Half::widen(x >> shift) : 0.f;
                        })
                            : lanewise([](u32 x, u32 shift) { return Half::widen(x >> shift); });
      r = d.compute(widen, Type::F32, {r, d.constant(16 * half)});
    } else if (ftz && type == Type::F32) {
      r = d.compute(lanewise([](float x) { return flushSubnormal(x); }), type, {r});
    }
  }
  sources.push_back(d.constant(wanted));
  Handler run = type == Type::F64 ? comparer<double>()
                : isFloat(type)   ? comparer<float>()
                                  : forInteger(d, type, []<class T>(T) { return comparer<T>(); });
  d.emit(run, {result}, sources);
}

Handler selector(Type type) {
  return sizeOf(type) == 8
             ? lanewise([](u64 a, u64 b, s32 p) { return (a & s64(p)) | (b & ~s64(p)); })
             : lanewise([](u32 a, u32 b, u32 p) { return (a & p) | (b & ~p); });
}

void decodeSet(Decoder& d) {
  u32 wanted = takeComparison(d);
  bool ftz = d.flag("ftz");
  int combine = d.choice({"and", "or", "xor"});
  Type resultType = d.opcode == "set" ? d.type() : Type::Pred, type = d.type();
  bool packed = type == Type::F16x2 || type == Type::BF16x2;
  if (resultType == Type::Pred && combine < 0 && d.operand(0).kind != Operand::Pair)
    return compare(d, d.dest(0, Type::Pred), type, wanted, ftz, 0);

  // The second result is the upper half's comparison, or else the first one's opposite.
  Ref results[2];
  for (u32 i = 0; i < 2; i++) {
    results[i] = d.scratch(Type::Pred);
    compare(d, results[i], type, i && !packed ? wanted ^ 15 : wanted, ftz, packed ? i : 0);
    if (combine < 0) continue;
    Handler run[] = {lanewise([](u32 a, u32 b) { return a & b; }),
                     lanewise([](u32 a, u32 b) { return a | b; }),
                     lanewise([](u32 a, u32 b) { return a ^ b; })};
    d.emit(run[combine], {results[i]}, {results[i], d.source(3, Type::Pred)});
  }
  if (resultType == Type::Pred) {
    const Operand& to = d.operand(0);
    if (to.kind == Operand::Pair)
      d.emit(moveHandler(Type::Pred), {d.dest(to.items[1], Type::Pred)}, {results[1]});
    d.emit(moveHandler(Type::Pred),
           {d.dest(to.kind == Operand::Pair ? to.items[0] : to, Type::Pred)}, {results[0]});
    return;
  }
  u32 truth = resultType == Type::F32 ? bitsOf(1)
              : !isHalf(resultType)
                  ? ~0u
                  : 0x10001 * (resultType >= Type::BF16 ? BFloat::narrow(1) : Half::narrow(1));
  d.simple(
      lanewise([](u32 low, u32 high, u32 truth) { return ((low & 0xffff) | high << 16) & truth; }),
      resultType, {}, {results[0], results[packed], d.constant(truth)});
}

template <class T>
Handler classifier() {
  return lanewise([](T x, u32 wanted) {
    int kind = std::isnan(x) ? 0 : std::isinf(x) ? 1 : x == 0 || std::isnormal(x) ? 2 : 3;
    return (wanted >> kind & 1) != 0;
  });
}

}  // namespace

bool decodeCompare(Decoder& d) {
  if (d.opcode == "setp" || d.opcode == "set") {
    decodeSet(d);
  } else if (d.opcode == "selp") {
    Type type = d.type();
    d.simple(selector(type), type, {type, type, Type::Pred});
  } else if (d.opcode == "slct") {
    Type type = d.type(), test = d.type();
    Handler notNegative = test == Type::S32 ? lanewise([](s32 c) { return c >= 0; })
                          : d.flag("ftz") ? lanewise([](float c) { return flushSubnormal(c) >= 0; })
                                          : lanewise([](float c) { return c >= 0; });
    d.simple(selector(type), type, {type, type},
             {d.compute(notNegative, Type::Pred, {d.source(3, test)})});
  } else if (d.opcode == "testp") {
    // The index of a name is its set of kinds: NaN, infinite, normal or zero, subnormal.
    int wanted = d.choice({"", "notanumber", "infinite", "", "normal", "", "", "", "subnormal", "",
                           "", "", "finite", "", "number"});
    Type type = d.type();
    if (wanted < 0) d.reject();
    d.simple(type == Type::F64 ? classifier<double>() : classifier<float>(), Type::Pred, {type},
             {d.constant(wanted)});
  } else {
    return false;
  }
  return true;
}

}  // namespace cudasim
