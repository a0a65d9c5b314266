// Integer arithmetic, logic and bit manipulation.
#include <limits>

#include "decoder.h"

namespace cudasim {
namespace {

template <class T>
constexpr u32 bitCount = sizeof(T) * 8;

template <class T>
using Unsigned = std::make_unsigned_t<T>;

template <class T>
using Doubled = std::conditional_t<
    std::is_signed_v<T>,
    std::conditional_t<sizeof(T) == 2, s32, std::conditional_t<sizeof(T) == 4, s64, __int128>>,
    std::conditional_t<sizeof(T) == 2, u32, std::conditional_t<sizeof(T) == 4, u64, __uint128_t>>>;

template <class T>
Unsigned<T> lowBits(u32 count) {
  return count >= bitCount<T> ? ~Unsigned<T>(0) : (Unsigned<T>(1) << count) - 1;
}

// The handler for `type` of a lambda written in terms of T.
#define FOR_TYPE(...) forInteger(d, type, []<class T>(T) { return lanewise(__VA_ARGS__); })

template <class T>
T quotient(T a, T b) {
  if constexpr (sizeof(T) <= 4) {
    if constexpr (std::is_same_v<T, u32>)
      return b == 0 ? T(-1) : T(s64(double(a) / double(b ? b : 1)));
    else
      return b == 0                              ? T(-1)
             : b == T(-1) && std::is_signed_v<T> ? T(-a)
                                                 : T(s32(double(a) / double(b ? b : 1)));
  } else {
    return b == 0 ? T(-1) : b == T(-1) && std::is_signed_v<T> ? -a : a / b;
  }
}

s32 clampToInt(s64 x) { return std::clamp<s64>(x, INT32_MIN, INT32_MAX); }

// a + b or a - b through the carry flag.
void addWithCarry(Decoder& d, Type type, Ref a, Ref b, bool subtract, bool carryIn, bool carryOut) {
  std::vector<Ref> sources{a, b, carryIn ? d.carry() : d.constant(0)};
  Ref result = d.compute(subtract ? FOR_TYPE([](T a, T b, u32 c) { return T(a - b - c); })
                                  : FOR_TYPE([](T a, T b, u32 c) { return T(a + b + c); }),
                         type, sources);
  if (carryOut) {
    Handler borrow =
        FOR_TYPE([](Unsigned<T> a, Unsigned<T> b, u32 c) { return u32(a < b || (a == b && c)); });
    Handler carry = FOR_TYPE([](Unsigned<T> a, Unsigned<T> b, u32 c) {
      return u32(Unsigned<T>(a + b + c) < a || (c && b == Unsigned<T>(-1)));
    });
    d.emit(subtract ? borrow : carry, {d.carry()}, sources);
  }
  d.emit(moveHandler(type), {d.dest(0, type)}, {result});
}

void decodeAdd(Decoder& d, Type type) {
  bool subtract = d.opcode[0] == 's', carryIn = d.opcode.ends_with('c'), carryOut = d.flag("cc");
  if (carryIn || carryOut)
    return addWithCarry(d, type, d.source(1, type), d.source(2, type), subtract, carryIn, carryOut);
  Handler run;
  if (type == Type::S32 && d.flag("sat"))
    run = subtract ? lanewise([](s32 a, s32 b) { return clampToInt(s64(a) - b); })
                   : lanewise([](s32 a, s32 b) { return clampToInt(s64(a) + b); });
  else
    run = subtract ? FOR_TYPE([](T a, T b) { return T(a - b); })
                   : FOR_TYPE([](T a, T b) { return T(a + b); });
  d.simple(run, type, {type, type});
}

void decodeMultiply(Decoder& d, Type type) {
  enum { Low, High, Wide };
  int part = d.choice({"lo", "hi", "wide"});
  if (part < 0 || (part == Wide && sizeOf(type) == 8)) d.reject();
  Type result = part == Wide ? Type(int(type) + 1) : type;
  Handler run =
      part == Low ? FOR_TYPE([](T a, T b, T c) { return T(a * b + c); })
      : part == High
          ? FOR_TYPE([](T a, T b, T c) { return T(T(Doubled<T>(a) * b >> bitCount<T>) + c); })
          : forInteger(d, type, []<class T>(T) -> Handler {
              if constexpr (sizeof(T) == 8)
                return nullptr;
              else
                return lanewise([](T a, T b, Doubled<T> c) { return Doubled<T>(a) * b + c; });
            });
  if (d.opcode.ends_with("24")) {
    if (part == Wide || sizeOf(type) != 4) d.reject();
    Handler mad24 = isSigned(type) ? lanewise([](s32 a, s32 b, s32 c, u32 shift) {
      return s32(s64(a << 8 >> 8) * (b << 8 >> 8) >> shift) + c;
    })
                                   : lanewise([](u32 a, u32 b, u32 c, u32 shift) {
                                       return u32(u64(a & 0xffffff) * (b & 0xffffff) >> shift) + c;
                                     });
    d.simple(mad24, type, {type, type},
             {d.opcode == "mad24" ? d.source(3, type) : d.constant(0), d.constant(part * 16)});
  } else if (d.opcode == "mul") {
    d.simple(run, result, {type, type}, {d.constant(0, result)});
  } else if (bool carryOut = d.flag("cc"); carryOut || d.opcode == "madc") {
    Ref product =
        d.compute(run, result, {d.source(1, type), d.source(2, type), d.constant(0, result)});
    addWithCarry(d, result, product, d.source(3, result), false, d.opcode == "madc", carryOut);
  } else {
    d.simple(run, result, {type, type, result});
  }
}

// Elements of dp4a and dp2a; `sign` is their sign bit, or 0 if they are unsigned.
s32 element(u32 packed, u32 index, u32 bits, u32 sign) {
  return ((packed >> index * bits & ((1u << bits) - 1)) ^ sign) - sign;
}

void decodeDotProduct(Decoder& d, Type type) {
  Ref signB = d.constant(isSigned(d.type()) ? 0x80 : 0);
  if (d.opcode == "dp4a") {
    Handler run = lanewise([](u32 a, u32 b, s32 c, u32 signA, u32 signB) {
      for (u32 i = 0; i < 4; i++) c += element(a, i, 8, signA) * element(b, i, 8, signB);
      return c;
    });
    d.simple(run, Type::B32, {Type::B32, Type::B32, Type::B32},
             {d.constant(isSigned(type) ? 0x80 : 0), signB});
  } else {
    int half = d.choice({"lo", "hi"});
    if (half < 0) d.reject();
    Handler run = lanewise([](u32 a, u32 b, s32 c, u32 signA, u32 signB, u32 first) {
      for (u32 i = 0; i < 2; i++) c += element(a, i, 16, signA) * element(b, first + i, 8, signB);
      return c;
    });
    d.simple(run, Type::B32, {Type::B32, Type::B32, Type::B32},
             {d.constant(isSigned(type) ? 0x8000 : 0), signB, d.constant(2 * half)});
  }
}

void decodePermute(Decoder& d) {
  // The named modes, as the four selectors that the low two bits of c choose between.
  constexpr u64 selectors[] = {0x6543'5432'4321'3210, 0x0123'7012'6701'5670, 0x3333'2222'1111'0000,
                               0x3333'3222'3211'3210, 0x3210'2210'1110'0000, 0x3232'1010'3232'1010};
  Ref selector = d.source(3, Type::B32);
  if (int mode = d.choice({"f4e", "b4e", "rc8", "ecl", "ecr", "rc16"}); mode >= 0)
    selector = d.compute(lanewise([](u32 c, u64 table) { return u32(table >> (c & 3) * 16); }),
                         Type::B32, {selector, d.constant(selectors[mode], Type::B64)});
  Handler run = lanewise([](u32 a, u32 b, u32 selector) {
    u32 result = 0;
    for (int i = 0; i < 4; i++) {
      u32 s = selector >> 4 * i, byte = (s & 4 ? b : a) >> (s & 3) * 8 & 0xff;
      result |= (s & 8 ? (byte >> 7) * 0xff : byte) << 8 * i;
    }
    return result;
  });
  d.simple(run, Type::B32, {Type::B32, Type::B32}, {selector});
}

template <class T>
Handler packedPair(std::string_view op) {
  static constexpr auto both = [](u32 a, u32 b, auto f) {
    return u16(f(T(a), T(b))) | u32(f(T(a >> 16), T(b >> 16))) << 16;
  };
  if (op == "add")
    return lanewise([](u32 a, u32 b) { return both(a, b, [](T x, T y) { return x + y; }); });
  if (op == "min")
    return lanewise(
        [](u32 a, u32 b) { return both(a, b, [](T x, T y) { return std::min(x, y); }); });
  if (op == "max")
    return lanewise(
        [](u32 a, u32 b) { return both(a, b, [](T x, T y) { return std::max(x, y); }); });
  return nullptr;
}

bool decodeArithmetic(Decoder& d, Type type) {
  std::string_view op = d.opcode;
  auto unary = [&](Handler run) { d.simple(run, type, {type}); };
  auto binary = [&](Handler run) { d.simple(run, type, {type, type}); };
  if (type == Type::U16x2)
    binary(packedPair<u16>(op));
  else if (type == Type::S16x2)
    binary(packedPair<s16>(op));
  else if (op == "add" || op == "sub" || op == "addc" || op == "subc")
    decodeAdd(d, type);
  else if (op == "mul" || op == "mad" || op == "madc" || op == "mul24" || op == "mad24")
    decodeMultiply(d, type);
  else if (op == "div")
    binary(FOR_TYPE([](T a, T b) { return quotient(a, b); }));
  else if (op == "rem")
    binary(FOR_TYPE([](T a, T b) { return b ? T(a - quotient(a, b) * b) : T(-1); }));
  else if (op == "neg")
    unary(FOR_TYPE([](T a) { return T(-a); }));
  else if (op == "abs")
    unary(FOR_TYPE([](T a) { return T(a > 0 ? a : -a); }));
  else if (op == "min" && type == Type::S32 && d.flag("relu"))
    binary(lanewise([](s32 a, s32 b) { return std::max(std::min(a, b), 0); }));
  else if (op == "max" && type == Type::S32 && d.flag("relu"))
    binary(lanewise([](s32 a, s32 b) { return std::max(std::max(a, b), 0); }));
  else if (op == "min")
    binary(FOR_TYPE([](T a, T b) { return a < b ? a : b; }));
  else if (op == "max")
    binary(FOR_TYPE([](T a, T b) { return a > b ? a : b; }));
  else if (op == "sad")
    d.simple(FOR_TYPE([](T a, T b, T c) { return T(c + (a < b ? b - a : a - b)); }), type,
             {type, type, type});
  else if (op == "dp4a" || op == "dp2a")
    decodeDotProduct(d, type);
  else
    return false;
  return true;
}

bool decodeLogic(Decoder& d, Type declared) {
  std::string_view op = d.opcode;
  Type type = declared == Type::Pred ? Type::B32 : declared;
  auto binary = [&](Handler run) { d.simple(run, declared, {declared, declared}); };
  if (op == "and")
    binary(FOR_TYPE([](Cell<T> a, Cell<T> b) { return a & b; }));
  else if (op == "or")
    binary(FOR_TYPE([](Cell<T> a, Cell<T> b) { return a | b; }));
  else if (op == "xor")
    binary(FOR_TYPE([](Cell<T> a, Cell<T> b) { return a ^ b; }));
  else if (op == "not")
    d.simple(FOR_TYPE([](Cell<T> a) { return ~a; }), declared, {declared});
  else if (op == "cnot")
    d.simple(FOR_TYPE([](T a) { return T(a == 0); }), type, {type});
  else if (op == "lop3") {
    Handler run = lanewise([](u32 a, u32 b, u32 c, u32 table) {
      u32 result = 0;
      for (int i = 0; i < 8; i++)
        result |= -(table >> i & 1) & (i & 4 ? a : ~a) & (i & 2 ? b : ~b) & (i & 1 ? c : ~c);
      return result;
    });
    d.simple(run, Type::B32, {Type::B32, Type::B32, Type::B32, Type::B32});
  } else
    return false;
  return true;
}

template <class T>
T extractField(T a, u32 position, u32 length) {
  position &= 0xff, length &= 0xff;
  if (length == 0) return 0;
  Unsigned<T> field =
      position < bitCount<T> ? lowBits<T>(std::min(length, bitCount<T> - position)) : 0;
  bool negative =
      std::is_signed_v<T> && (a >> std::min(position + length - 1, bitCount<T> - 1) & 1);
  return (Unsigned<T>(a) >> position % bitCount<T> & field) | (negative ? ~field : 0);
}

template <class T>
T insertField(T a, T b, u32 position, u32 length) {
  position &= 0xff;
  if (position >= bitCount<T>) return b;
  T field = lowBits<T>(length & 0xff) << position;
  return (b & ~field) | (a << position & field);
}

template <class T>
T reverseBits(T a) {
  T result = 0;
  for (u32 i = 0; i < bitCount<T>; i++) result = result << 1 | (a >> i & 1);
  return result;
}

template <class T>
u32 findHighestBit(T a, bool asShift) {
  Unsigned<T> bits = a >= T(0) ? a : ~a;
  return !bits ? ~0u : asShift ? std::countl_zero(bits) : std::bit_width(bits) - 1;
}

bool decodeBits(Decoder& d, Type type) {
  constexpr Type U32 = Type::U32;
  std::string_view op = d.opcode;
  // Bit counts either stop at 32 or wrap around.
  auto count = [&](size_t i, int mode) {
    if (mode < 0) d.reject();
    Handler limit = mode ? lanewise([](u32 n) { return n & 31; })
                         : lanewise([](u32 n) { return std::min(n, 32u); });
    return d.compute(limit, U32, {d.source(i, U32)});
  };
  if (op == "shl") {
    d.simple(FOR_TYPE([](Cell<T> a, u32 n) {
               return Cell<T>(n) < bitCount<T> ? a << Cell<T>(n % bitCount<T>) : 0;
             }),
             type, {type, U32});
  } else if (op == "shr") {
    Handler run = FOR_TYPE([](T a, u32 n) {
      T shifted = a >> Cell<T>(std::min(n, bitCount<T> - 1));
      return std::is_signed_v<T> || n < bitCount<T> ? shifted : T(0);
    });
    d.simple(run, type, {type, U32});
  } else if (op == "shf") {
    Handler left = lanewise([](u32 a, u32 b, u32 n) { return u32((u64(b) << 32 | a) << n >> 32); });
    Handler right = lanewise([](u32 a, u32 b, u32 n) { return u32((u64(b) << 32 | a) >> n); });
    d.simple(d.flag("l")   ? left
             : d.flag("r") ? right
                           : nullptr,
             U32, {U32, U32}, {count(3, d.choice({"clamp", "wrap"}))});
  } else if (op == "szext") {
    Handler run = FOR_TYPE([](T a, u32 n) { return extractField(a, 0, n); });
    d.simple(run, type, {type}, {count(2, d.choice({"clamp", "wrap"}))});
  } else if (op == "bmsk") {
    int mode = d.choice({"clamp", "wrap"});
    d.simple(lanewise([](u32 at, u32 n) { return u32(u64(lowBits<u32>(n)) << at); }), U32, {},
             {count(1, mode), count(2, mode)});
  } else if (op == "bfe") {
    d.simple(FOR_TYPE([](T a, u32 at, u32 n) { return extractField(a, at, n); }), type,
             {type, U32, U32});
  } else if (op == "bfi") {
    d.simple(FOR_TYPE([](T a, T b, u32 at, u32 n) { return insertField(a, b, at, n); }), type,
             {type, type, U32, U32});
  } else if (op == "bfind") {
    d.simple(FOR_TYPE([](T a, u32 asShift) { return findHighestBit(a, asShift); }), U32, {type},
             {d.constant(d.flag("shiftamt"))});
  } else if (op == "popc") {
    d.simple(FOR_TYPE([](Unsigned<T> a) { return std::popcount(a); }), U32, {type});
  } else if (op == "clz") {
    d.simple(FOR_TYPE([](Unsigned<T> a) { return std::countl_zero(a); }), U32, {type});
  } else if (op == "brev") {
    d.simple(FOR_TYPE([](Unsigned<T> a) { return reverseBits(a); }), type, {type});
  } else if (op == "prmt") {
    decodePermute(d);
  } else {
    return false;
  }
  return true;
}

}  // namespace

bool decodeInteger(Decoder& d) {
  Type type = d.type();
  return decodeLogic(d, type) || decodeArithmetic(d, type) || decodeBits(d, type);
}

}  // namespace cudasim
