// The decoded form of a kernel: what the interpreter runs.
#pragma once

#include "parser.h"

namespace cudasim {

struct Warp;
struct Instr;

// Names 32 lanes of 32- or 64-bit cells. With constantBit it is a byte offset into the kernel's
// constants; otherwise a virtual register number, later a byte offset into a warp's registers.
using Ref = u32;
constexpr Ref constantBit = 1u << 31, noRef = ~0u;

using Handler = void (*)(Warp&, const Instr&, u32 mask);

enum class Flow : u8 {
  Next,
  Branch,
  Exit,
  Barrier,     // sources: barrier number, thread count (0: all), predicate to reduce
  Collective,  // first waits for the lanes named by its last source; a null handler only waits
};

// What the profile books an instruction under. One PTX instruction may decode to several steps;
// all but the first are Uncounted.
enum class Unit : u8 {
  Uncounted,
  Move,
  Int,
  Fp32,
  Fma32,
  Half,
  FmaHalf,
  Fp64,
  Fma64,
  Special,
  Memory,
  Tensor,
  Control
};
constexpr int unitCount = int(Unit::Control) + 1;

enum BarrierMode : u32 { ArriveOnly = 1, Aligned = 2, CountTrue = 4, AllTrue = 8, AnyTrue = 16 };

struct Instr {
  Handler run = nullptr;
  Ref guard = noRef;
  Flow flow = Flow::Next;
  Unit unit = Unit::Uncounted;
  bool guardNegated = false;
  u8 dests = 0, operands = 0;
  Space space = Space::Generic;
  u8 bytes = 0;  // per lane, of a memory access
  bool wideAddress = false;
  Ref op[15] = {};  // destinations, then sources
  u32 mode = 0;     // the handler's own; a Branch's target
  u32 line = 0;
  s64 offset = 0;           // added to an address
  Handler inner = nullptr;  // what a rounding-mode wrapper runs
};

struct alignas(64) Row {
  u32 cells[32];
};

struct Kernel {
  struct Parameter {
    u32 offset, bytes;
  };
  std::string name;
  std::string_view ptx;  // the whole module
  std::vector<Instr> code;
  std::vector<Row> constants;
  std::vector<Parameter> parameters;
  std::vector<Ref> undefinedRows;  // registers that may be read before they are written
  u32 registerRows = 0;
  u32 parameterBytes = 0, localBytes = 0, staticSharedBytes = 0;
  u32 sharedGranule = 16;  // the narrowest access that may reach shared memory
  u32 maxThreads = 1024;
  Dim3 requiredBlock;
};

struct VirtualRegister {
  bool wide;
  bool scratch;  // lives within one PTX instruction
};

// layout.cc
void orderBlocks(std::vector<Instr>& code);
void allocateRegisters(Kernel& kernel, const std::vector<VirtualRegister>& registers);

}  // namespace cudasim
