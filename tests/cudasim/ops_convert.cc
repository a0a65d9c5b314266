// mov, cvt and address conversion.
#include <limits>
#include <utility>

#include "decoder.h"
#include "floats.h"
#include "memory.h"

namespace cudasim {
namespace {

// Like forInteger, with the 8-bit types that only cvt has.
template <class Make>
Handler forAnyInteger(Decoder& d, Type type, Make make) {
  return type == Type::U8 ? make(u8{}) : type == Type::S8 ? make(s8{}) : forInteger(d, type, make);
}

template <class Make>
Handler forFloat(Type type, Make make) {
  return type == Type::F64 ? make(double{}) : make(float{});
}

template <class To, class From>
To truncateSaturating(From x) {
  using Limits = std::numeric_limits<To>;
  constexpr To nan = sizeof(To) == 8 || sizeof(From) == 8 ? To(u64(1) << (sizeof(To) * 8 - 1)) : 0;
  return std::isnan(x)              ? nan
         : x <= From(Limits::min()) ? Limits::min()
         : x >= From(Limits::max()) ? Limits::max()
                                    : To(x);
}

enum NarrowFlags : u32 { RoundingBits = 3, Relu = 4, Finite = 8 };

template <class Format>
u32 narrowWith(float x, u32 flags) {
  if (flags & Relu && x <= 0) x = 0;
  u32 h = Format::narrow(x), rounding = flags & RoundingBits;
  float magnitude = std::abs(x), rounded = std::abs(Format::widen(h));
  if (rounding == (std::signbit(x) ? Down : Up))
    h += rounded < magnitude;
  else if (rounding != Nearest)
    h -= rounded > magnitude;
  return h - (flags & Finite && (h & 0x7fff) == Format::infinity);
}

template <class Format>
Handler narrower(u32 flags) {
  return flags ? lanewise([](float x, u32 flags) { return narrowWith<Format>(x, flags); })
               : lanewise([](float x) { return Format::narrow(x); });
}

// A conversion is a chain of steps, the last of which is redirected to the destination.
class Conversion {
 public:
  explicit Conversion(Decoder& d) : d(d), to(d.type()), from(d.type()) {
    rounding = takeRounding(d);
    toWhole = d.choice({"rni", "rzi", "rmi", "rpi"});
    ftz = d.flag("ftz");
    sat = d.flag("sat");
    if (isHalf(to))
      narrowFlags =
          u32(rounding) | (d.flag("relu") ? +Relu : 0) | (d.flag("satfinite") ? +Finite : 0);
    if (!isFloat(to) && !isFloat(from)) d.unit = Unit::Move;
  }

  void decode() {
    convert(1);
    if (to == Type::F16x2 || to == Type::BF16x2) {
      Ref high = value;
      convert(2);
      step(lanewise([](u32 low, u32 high) { return low | high << 16; }), to, {high});
    }
    if (!steps) step(moveHandler(to), to);
    Ref result = d.dest(0, to);
    d.kernel.code.back().op[0] = result;
  }

 private:
  Decoder& d;
  Type to, from, type = Type::None;
  Rounding rounding;
  int toWhole, steps = 0;
  bool ftz, sat;
  u32 narrowFlags = 0;
  Ref value = noRef;

  void step(Handler run, Type result, std::vector<Ref> extra = {}, Rounding mode = Nearest) {
    extra.insert(extra.begin(), value);
    value = d.compute(run, result, extra);
    setRounding(d.kernel.code.back(), mode);
    type = result;
    steps++;
  }

  void flush() {
    if (ftz && type == Type::F32) step(lanewise([](float x) { return flushSubnormal(x); }), type);
  }

  void convert(size_t operand) {
    value = d.source(operand, type = from);
    if (!isFloat(from) && !isFloat(to)) return betweenIntegers();
    flush();
    if (from == Type::F16)
      step(lanewise([](u32 h) { return Half::widen(h); }), Type::F32);
    else if (from == Type::BF16)
      step(lanewise([](u32 h) { return BFloat::widen(h); }), Type::F32);
    else if (!isFloat(from))
      fromInteger();
    else if (from != Type::F32 && from != Type::F64)
      d.reject();
    if (toWhole >= 0 && (isFloat(to) || toWhole != TowardZero)) roundToWhole();
    if (isFloat(to)) return toFloat();
    if (toWhole < 0) d.reject();
    step(forAnyInteger(d, to,
                       [&]<class To>(To) {
                         return forFloat(type, []<class From>(From) {
                           return lanewise([](From x) { return truncateSaturating<To>(x); });
                         });
                       }),
         to);
  }

  void betweenIntegers() {
    step(forAnyInteger(d, to,
                       [&]<class To>(To) {
                         return forAnyInteger(d, from, [&]<class From>(From) {
                           using Limits = std::numeric_limits<To>;
                           if (!sat) return lanewise([](From x) { return To(x); });
                           return lanewise([](From x) {
                             return std::cmp_less(x, Limits::min())      ? Limits::min()
                                    : std::cmp_greater(x, Limits::max()) ? Limits::max()
                                                                         : To(x);
                           });
                         });
                       }),
         to);
  }

  void fromInteger() {
    Type result = to == Type::F32 ? to : Type::F64;
    step(forFloat(result,
                  [&]<class To>(To) {
                    return forAnyInteger(d, from, []<class From>(From) {
                      return lanewise([](From x) { return x ? To(x) : To(0); });
                    });
                  }),
         result, {}, rounding);
  }

  void roundToWhole() {
    step(forFloat(type,
                  [&]<class T>(T) {
                    Handler modes[] = {lanewise([](T x) { return std::nearbyint(x); }),
                                       lanewise([](T x) { return std::trunc(x); }),
                                       lanewise([](T x) { return std::floor(x); }),
                                       lanewise([](T x) { return std::ceil(x); })};
                    return modes[toWhole];
                  }),
         type);
  }

  void toFloat() {
    if (sat)
      step(forFloat(type, []<class T>(T) { return lanewise([](T x) { return saturate(x); }); }),
           type);
    if (to == Type::F64) {
      if (type != to) step(lanewise([](float x) { return double(x); }), to);
    } else if (to == Type::F32) {
      if (type != to) step(lanewise([](double x) { return float(x); }), to, {}, rounding);
      if (from == Type::F64 || isHalf(from)) flush();
    } else if (to == Type::TF32) {
      if (from != Type::F32 || rounding > TowardZero) d.reject();
      bool away = d.flag("rna");
      Handler run = lanewise([](float x, u32 bias, u32 toEven) {
        return x != x ? 0x7fffe000 : (bitsOf(x) + bias + (bitsOf(x) >> 13 & toEven)) & ~0x1fff;
      });
      step(run, to,
           {d.constant(away                  ? 0x1000
                       : rounding == Nearest ? 0xfff
                                             : 0),
            d.constant(!away && rounding == Nearest)});
    } else {
      if (type == Type::F64) step(lanewise([](double x) { return narrowSticky(x); }), Type::F32);
      step(to >= Type::BF16 ? narrower<BFloat>(narrowFlags) : narrower<Half>(narrowFlags), to,
           {d.constant(narrowFlags)});
    }
  }
};

void decodeMove(Decoder& d) {
  Type type = d.type();
  bool unpack = d.operand(0).kind == Operand::List;
  const Operand& list = d.operand(unpack ? 0 : 1);
  if (list.kind != Operand::List) return void(d.simple(moveHandler(type), type, {type}));

  size_t count = list.items.size();
  if ((count != 2 && count != 4) || count > sizeOf(type)) d.reject();
  u32 bits = sizeOf(type) * 8 / count;
  auto forWhole = [&](auto make) { return sizeOf(type) == 8 ? make(u64{}) : make(u32{}); };
  Ref whole = unpack ? d.source(1, type) : d.constant(0, type);
  for (size_t i = 0; i < count; i++) {
    Ref shift = d.constant(i * bits, type);
    if (unpack) {
      Handler extract = forWhole(
          []<class T>(T) { return lanewise([](T x, T shift) { return u32(x >> shift); }); });
      d.emit(extract, {d.dest(list.items[i], Type::B32)}, {whole, shift});
    } else {
      Handler insert = forWhole([]<class T>(T) {
        return lanewise(
            [](T x, u32 part, u32 keep, T shift) { return x | T(part & keep) << shift; });
      });
      Ref result = i + 1 < count ? d.scratch(type) : d.dest(0, type);
      d.emit(insert, {result},
             {whole, d.source(list.items[i], Type::B32), d.constant(~0u >> (32 - bits)), shift});
      whole = result;
    }
  }
}

u64 windowOf(Space space) {
  return space == Space::Shared  ? sharedWindow
         : space == Space::Local ? localWindow
         : space == Space::Param ? paramWindow
                                 : 0;
}

}  // namespace

Handler moveHandler(Type type) {
  return sizeOf(type) == 8 ? lanewise([](u64 x) { return x; }) : lanewise([](u32 x) { return x; });
}

bool decodeConvert(Decoder& d) {
  if (d.opcode == "cvt") {
    Conversion(d).decode();
  } else if (d.opcode == "mov") {
    d.unit = Unit::Move;
    decodeMove(d);
  } else if (d.opcode == "cvta") {
    d.unit = Unit::Move;
    u64 window = windowOf(d.space());
    if (sizeOf(d.type()) != 8) d.reject();
    d.simple(lanewise([](u64 a, u64 b) { return a + b; }), Type::U64, {Type::U64},
             {d.constant(d.flag("to") ? -window : window, Type::U64)});
  } else if (d.opcode == "isspacep") {
    Space space = d.space();
    if (space == Space::Const) d.reject();
    Handler run = lanewise([](u64 a, u64 window) {
      return window ? inWindow(a, window) : !inWindow(a, sharedWindow) && !inWindow(a, localWindow);
    });
    d.simple(run, Type::Pred, {Type::U64}, {d.constant(windowOf(space), Type::U64)});
  } else {
    return false;
  }
  return true;
}

}  // namespace cudasim
