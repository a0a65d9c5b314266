// Floating-point arithmetic. Approximate instructions are computed to the host's full accuracy.
#include <cfenv>

#include "decoder.h"
#include "floats.h"

namespace cudasim {
namespace {

void runRounded(Warp& w, const Instr& in, u32 mask) {
  constexpr int modes[] = {FE_TONEAREST, FE_TOWARDZERO, FE_DOWNWARD, FE_UPWARD};
  fesetround(modes[in.mode]);
  in.inner(w, in, mask);
  fesetround(FE_TONEAREST);
}

// Makes the handler for a generic lambda of one to three numbers.
template <class F>
Handler floatHandler(Type type, bool ftz) {
  auto plain = []<class T>(T) {
    if constexpr (std::is_invocable_v<F, T>)
      return lanewise([](T a) { return T(F{}(a)); });
    else if constexpr (std::is_invocable_v<F, T, T>)
      return lanewise([](T a, T b) { return T(F{}(a, b)); });
    else
      return lanewise([](T a, T b, T c) { return T(F{}(a, b, c)); });
  };
  if (type == Type::F64) return plain(double{});
  if (!ftz) return plain(float{});
  static constexpr auto flushed = [](auto... x) {
    return flushSubnormal(F{}(flushSubnormal(x)...));
  };
  if constexpr (std::is_invocable_v<F, float>)
    return lanewise([](float a) { return flushed(a); });
  else if constexpr (std::is_invocable_v<F, float, float>)
    return lanewise([](float a, float b) { return flushed(a, b); });
  else
    return lanewise([](float a, float b, float c) { return flushed(a, b, c); });
}

// The same for f16 and bf16: computed in double, rounded once.
template <class F, class Format>
Handler halfHandler(bool pair) {
  static constexpr auto one = [](auto... x) {
    return Format::narrow(narrowSticky(F{}(double(Format::widen(x))...)));
  };
  static constexpr auto two = [](auto... x) { return one(x...) | one((x >> 16)...) << 16; };
  if constexpr (std::is_invocable_v<F, double>)
    return pair ? lanewise([](u32 a) { return two(a); }) : lanewise([](u32 a) { return one(a); });
  else if constexpr (std::is_invocable_v<F, double, double>)
    return pair ? lanewise([](u32 a, u32 b) { return two(a, b); })
                : lanewise([](u32 a, u32 b) { return one(a, b); });
  else
    return pair ? lanewise([](u32 a, u32 b, u32 c) { return two(a, b, c); })
                : lanewise([](u32 a, u32 b, u32 c) { return one(a, b, c); });
}

// Clamps both halves of a cell to [0, top], turning NaN into `nan`.
u32 clampHalves(u32 x, u32 infinity, u32 top, u32 nan) {
  auto one = [=](u32 h) {
    return (h & 0x7fff) > infinity ? nan : h & 0x8000 ? 0 : std::min(h, top);
  };
  return one(x & 0xffff) | one(x >> 16) << 16;
}

class FloatDecoder {
 public:
  explicit FloatDecoder(Decoder& d) : d(d), type(d.type()), ftz(d.flag("ftz")) {}

  bool decode() {
    std::string_view op = d.opcode;
    d.unit = type == Type::F32 ? Unit::Fp32 : type == Type::F64 ? Unit::Fp64 : Unit::Half;
    if (op == "add")
      arithmetic([](auto a, auto b) { return a + b; });
    else if (op == "sub")
      arithmetic([](auto a, auto b) { return a - b; });
    else if (op == "mul")
      arithmetic([](auto a, auto b) { return a * b; });
    else if (op == "fma" || op == "mad") {
      d.unit = type == Type::F32 ? Unit::Fma32 : type == Type::F64 ? Unit::Fma64 : Unit::FmaHalf;
      arithmetic([](auto a, auto b, auto c) { return std::fma(a, b, c); });
    } else if (op == "neg" || op == "abs") {
      d.unit = Unit::Move;  // folded into the instruction that uses the result
      if (op == "neg")
        arithmetic([](auto a) { return -a; });
      else
        arithmetic([](auto a) { return std::abs(a); });
    } else if (op == "min" || op == "max") {
      if (d.unit == Unit::Fp32) d.unit = Unit::Int;
      bool nan = d.flag("NaN");
      if (op == "min" && nan)
        arithmetic([](auto a, auto b) { return std::isunordered(a, b) ? a + b : minimum(a, b); });
      else if (op == "min")
        arithmetic([](auto a, auto b) { return minimum(a, b); });
      else if (nan)
        arithmetic([](auto a, auto b) { return std::isunordered(a, b) ? a + b : maximum(a, b); });
      else
        arithmetic([](auto a, auto b) { return maximum(a, b); });
    } else {
      return decodeSpecial();
    }
    return true;
  }

 private:
  Decoder& d;
  Type type;
  bool ftz;

  bool decodeSpecial() {
    std::string_view op = d.opcode;
    d.unit = Unit::Special;
    bool approximate = d.choice({"approx", "full"}) == 0;
    if (op == "ex2")
      arithmetic([](auto a) { return std::exp2(a); });
    else if (op == "tanh")
      arithmetic([](auto a) { return std::tanh(a); });
    else if (op == "div" && approximate)
      wide([](auto a, auto b) {
        return std::abs(b) > 0x1p126f ? a * std::copysign(decltype(b)(0), b) : a / b;
      });
    else if (op == "div")
      wide([](auto a, auto b) { return a / b; });
    else if (op == "rcp")
      wide([](auto a) { return 1 / a; });
    else if (op == "sqrt")
      wide([](auto a) { return std::sqrt(a); });
    else if (op == "rsqrt")
      wide([](auto a) { return 1 / std::sqrt(double(a)); });
    else if (op == "sin")
      wide([](auto a) { return std::sin(a); });
    else if (op == "cos")
      wide([](auto a) { return std::cos(a); });
    else if (op == "lg2")
      wide([](auto a) { return std::log2(a); });
    else if (op == "copysign") {
      d.unit = Unit::Int;
      wide([](auto a, auto b) { return std::copysign(b, a); });
    } else
      return false;
    return true;
  }

  template <class F>
  std::vector<Ref> sources() {
    std::vector<Ref> refs(std::is_invocable_v<F, float>          ? 1
                          : std::is_invocable_v<F, float, float> ? 2
                                                                 : 3);
    for (size_t i = 0; i < refs.size(); i++) refs[i] = d.source(i + 1, type);
    return refs;
  }

  // An operation on f32 and f64 only.
  template <class F>
  void wide(F) {
    if (type != Type::F32 && type != Type::F64) d.reject();
    Ref result = d.dest(0, type);
    setRounding(d.emit(floatHandler<F>(type, ftz), {result}, sources<F>()), takeRounding(d));
    if (type == Type::F32 && d.flag("sat"))
      d.emit(lanewise([](float a) { return saturate(a); }), {result}, {result});
  }

  template <class F>
  void arithmetic(F f) {
    if (!isHalf(type)) return wide(f);
    bool pair = sizeOf(type) == 4, bfloat = type >= Type::BF16;
    finishHalf(bfloat ? halfHandler<F, BFloat>(pair) : halfHandler<F, Half>(pair), sources<F>(),
               bfloat ? BFloat::infinity : Half::infinity);
  }

  void finishHalf(Handler run, std::vector<Ref> inputs, u32 infinity) {
    Handler flush = lanewise([](u32 x, u32 exponent) {
      return x &
             ((x & exponent ? 0xffff : 0x8000) | (x >> 16 & exponent ? 0xffff0000 : 0x80000000));
    });
    Handler clamp = lanewise(
        [](u32 x, u32 infinity, u32 top, u32 nan) { return clampHalves(x, infinity, top, nan); });
    Ref result = d.dest(0, type), inf = d.constant(infinity);
    if (ftz)
      for (Ref& input : inputs) input = d.compute(flush, type, {input, inf});
    d.flag("rn");
    d.emit(run, {result}, inputs);
    if (ftz) d.emit(flush, {result}, {result, inf});
    if (d.flag("relu")) d.emit(clamp, {result}, {result, inf, inf, d.constant(0x7fff)});
    if (infinity == Half::infinity && d.flag("sat"))
      d.emit(clamp, {result}, {result, inf, d.constant(Half::narrow(1)), d.constant(0)});
  }
};

}  // namespace

void setRounding(Instr& in, Rounding rounding) {
  if (rounding == Nearest) return;
  in.inner = in.run;
  in.run = runRounded;
  in.mode = rounding;
}

bool decodeFloat(Decoder& d) {
  if (!isFloat(d.peekType())) return false;
  if (!FloatDecoder(d).decode()) d.reject();
  return true;
}

}  // namespace cudasim
