// PTX text to syntax tree. All names are views into the text, which must outlive the tree.
#pragma once

#include <unordered_map>

#include "common.h"

namespace cudasim {

// Frame holds device-function arguments: local memory that the profile does not count.
enum class Space : u8 { Generic, Global, Shared, Local, Const, Param, Frame, Reg };

enum class Type : u8 {
  None,
  Pred,
  B8,
  B16,
  B32,
  B64,
  U8,
  U16,
  U32,
  U64,
  S8,
  S16,
  S32,
  S64,
  U16x2,
  S16x2,
  F16,
  F16x2,
  BF16,
  BF16x2,
  TF32,
  F32,
  F64,
};

Type typeNamed(std::string_view name);  // None if it is not a type
u32 sizeOf(Type type);
inline bool isFloat(Type t) { return t >= Type::F16; }
inline bool isHalf(Type t) { return t >= Type::F16 && t <= Type::BF16x2; }
inline bool isSigned(Type t) { return t >= Type::S8 && t <= Type::S64; }

struct Operand {
  enum Kind : u8 { Name, Integer, Float32, Float64, Address, List, Pair } kind = Name;
  bool negated = false;        // !p
  std::string_view name;       // of a Name, or the base (if any) of an Address
  s64 value = 0;               // a literal's bits, or the offset from the name
  std::vector<Operand> items;  // {a, b}, (a, b) or a|b

  u64 bitsAs(Type type) const;  // of a literal
};

struct Variable {
  std::string_view name;
  Space space = Space::Reg;
  Type type = Type::None;
  u32 align = 1;
  u64 bytes = 0;
  u32 range = 0;  // N in %r<N>
  u32 line = 0;
  bool external = false;
  std::vector<Operand> initializer;
};

struct Statement {
  std::string_view opcode;  // with its modifiers
  std::string_view guard;
  bool guardNegated = false;
  u32 line = 0;
  u32 scope = 0;
  std::vector<Operand> operands;
};

struct Scope {
  int parent = -1;
  std::vector<Variable> variables;
  std::unordered_map<std::string_view, u32> labels;  // to statement index
  std::unordered_map<std::string_view, std::vector<Operand>> branchTables;
};

struct Function {
  std::string_view name;
  bool isKernel = false;
  std::vector<Variable> results, parameters;
  std::vector<Scope> scopes;
  std::vector<Statement> body;
  u32 maxThreads = 1024;
  Dim3 requiredBlock{0, 0, 0};
};

struct Syntax {
  u32 target = 0;  // NN of sm_NN
  std::vector<Variable> variables;
  std::vector<Function> functions;  // definitions only
};

Syntax parsePtx(std::string_view text);
std::string ptxLine(std::string_view text, u32 line);

}  // namespace cudasim
