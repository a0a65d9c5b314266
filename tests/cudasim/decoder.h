// Syntax tree to Kernel. Decoder handles names, operands and control flow (calls are inlined);
// the ops_*.cc files each decode, and implement, one family of instructions.
#pragma once

#include <map>
#include <span>

#include "warp.h"

namespace cudasim {

using GlobalAddresses = std::unordered_map<std::string_view, u64>;

class Decoder {
 public:
  static Kernel decode(std::string_view ptx, const Syntax& syntax, const Function& entry,
                       const GlobalAddresses& globals);

  Kernel kernel;
  std::string_view opcode;  // of the current instruction, without modifiers
  Unit unit;                // what the profile books it under

  // Modifiers are consumed as they are asked for; one left over rejects the instruction.
  bool flag(std::string_view modifier);
  int choice(std::initializer_list<std::string_view> options);  // index, or -1
  void ignoreFlags(std::string_view prefix);
  Type type();
  Type peekType() const;
  Space space();

  size_t operandCount() const { return statement->operands.size(); }
  const Operand& operand(size_t i);
  std::span<const Operand> elements(size_t i, size_t count);  // of {a, b, ...}, or a lone operand
  u32 immediate(size_t i);
  bool isPredicate(const Operand& operand);

  Ref source(const Operand& operand, Type type);
  Ref source(size_t i, Type type) { return source(operand(i), type); }
  Ref dest(const Operand& operand, Type type);
  Ref dest(size_t i, Type type) { return dest(operand(i), type); }
  Ref constant(u64 bits, Type type = Type::B32);
  Ref scratch(Type type);
  Ref carry();  // the flag of add.cc and its kin

  struct Address {
    Ref base;
    bool wide;
    s64 offset;
    Space space;
  };
  Address address(const Operand& operand, Space space);

  Instr& emit(Handler run, const std::vector<Ref>& dests, const std::vector<Ref>& sources);
  Ref compute(Handler run, Type result,
              const std::vector<Ref>& sources);  // into a scratch register
  // The usual shape: operand 0 receives run(operand 1, operand 2, ..., extra...).
  Instr& simple(Handler run, Type result, std::initializer_list<Type> sources,
                std::initializer_list<Ref> extra = {});

  [[noreturn]] void reject(const std::string& why = {}) const;

 private:
  struct Symbol {
    Space space;
    Type type;
    u64 value;  // a register's Ref, or an address
    bool dynamicShared = false;
  };

  // One inlined copy of a function.
  struct Instance {
    const Function* function;
    const Instance* caller;
    std::map<std::pair<const Variable*, u32>, Symbol> symbols;
    std::vector<std::pair<u32, u32>> branches;  // code index, target statement
  };

  struct Widening {
    Ref to, from;
    bool isSigned;
  };

  const Syntax& syntax;
  const GlobalAddresses& globals;
  Instance* instance = nullptr;
  const Statement* statement = nullptr;
  std::vector<std::string_view> modifiers;
  size_t operandsUsed = 0;
  Ref guard = noRef, carryFlag = noRef;
  bool guardNegated = false;
  std::vector<Widening> widenings;  // owed to destinations wider than the instruction's type
  std::vector<VirtualRegister> registers;
  std::unordered_map<u64, Ref> constantRefs[2];
  std::unordered_map<const Variable*, u64> sharedOffsets;
  Ref dynamicSharedBase[2];
  u32 dynamicSharedAlign = 1;
  u64 frameTop = 0;

  Decoder(const Syntax& syntax, const GlobalAddresses& globals)
      : syntax(syntax), globals(globals) {}
  Ref newRegister(Type type, bool scratch = false);
  Ref newConstant(u64 bits, bool wide);
  void setConstant(Ref ref, u64 bits, bool wide);
  const Symbol* lookUp(std::string_view name);
  const Symbol* symbolFor(const Variable& variable, u32 index);
  Ref symbolAddress(const Symbol& symbol, bool wide);
  void decodeFunction(Instance& inlined);
  void decodeStatement(const Statement& s);
  bool decodeControl();
  void decodeCall();
  void branchTo(u32 statementIndex);
  u32 labelIndex(const Operand& label) const;
};

// Each returns false if the instruction is not one of its family.
bool decodeInteger(Decoder& d);
bool decodeFloat(Decoder& d);
bool decodeCompare(Decoder& d);
bool decodeConvert(Decoder& d);
bool decodeMemory(Decoder& d);
bool decodeWarp(Decoder& d);
bool decodeMatrix(Decoder& d);

Ref specialRegister(Decoder& d, std::string_view name, Type type);  // noRef if there is none
Handler moveHandler(Type type);

// Consumes .rn, .rz, .rm or .rp; setRounding makes an instruction run in that mode.
enum Rounding { Nearest, TowardZero, Down, Up };
inline Rounding takeRounding(Decoder& d) {
  return Rounding(std::max(0, d.choice({"rn", "rz", "rm", "rp"})));
}
void setRounding(Instr& in, Rounding rounding);

// Calls make(T{}) with the C++ type that stands for a PTX integer type of 16 bits or more.
template <class Make>
Handler forInteger(Decoder& d, Type type, Make make) {
  switch (type) {
    case Type::B16:
    case Type::U16:
      return make(u16{});
    case Type::B32:
    case Type::U32:
      return make(u32{});
    case Type::B64:
    case Type::U64:
      return make(u64{});
    case Type::S16:
      return make(s16{});
    case Type::S32:
      return make(s32{});
    case Type::S64:
      return make(s64{});
    default:
      d.reject();
  }
}

}  // namespace cudasim
