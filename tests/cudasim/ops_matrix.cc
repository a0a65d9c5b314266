// Tensor-core instructions: mma.sync in the m16n8 shapes, and ldmatrix.
#include "access.h"
#include "counters.h"
#include "decoder.h"
#include "floats.h"

namespace cudasim {
namespace {

// How a 32-bit register holds elements of A and B.
template <class Format>
struct Halves {
  using Value = double;
  static constexpr int count = 2;
  static Value get(u32 cell, int i) { return Format::widen(cell >> 16 * i); }
};

struct TensorFloat {
  using Value = double;
  static constexpr int count = 1;
  static Value get(u32 cell, int) { return floatOf(cell & ~0x1fff); }
};

template <class Byte>
struct Bytes {
  using Value = s32;
  static constexpr int count = 4;
  static Value get(u32 cell, int i) { return Byte(cell >> 8 * i); }
};

void requireWholeWarp(const Warp& w, const Instr& in, u32 mask) {
  if (mask != ~0u)
    w.fault(LaunchFailed, in, *Lanes{mask},
            format("needs all 32 lanes, but only %#010x are active", mask));
}

// Operands: D; A, B, C, members. Mode is the number of registers of B. Two registers of D mean f16.
template <class A, class B>
void multiply(Warp& w, const Instr& in, u32 mask) {
  using Value = typename A::Value;
  requireWholeWarp(w, in, mask);
  const int depthRegisters = in.mode, depth = depthRegisters * 4 * A::count;
  const Ref *refA = in.op + in.dests, *refB = refA + 2 * depthRegisters,
            *refC = refB + depthRegisters;
  Value a[16][32], b[32][8], c[16][8];
  for (int lane = 0; lane < 32; lane++) {
    int group = lane / 4, member = lane % 4;
    for (int r = 0; r < depthRegisters; r++) {
      for (int e = 0; e < A::count; e++) {
        int k = (r * 4 + member) * A::count + e;
        a[group][k] = A::get(w.cells(refA[2 * r])[lane], e);
        a[group + 8][k] = A::get(w.cells(refA[2 * r + 1])[lane], e);
        b[k][group] = B::get(w.cells(refB[r])[lane], e);
      }
    }
    for (int i = 0; i < 4; i++)
      c[group + i / 2 * 8][member * 2 + i % 2] =
          in.dests == 2   ? Value(Halves<Half>::get(w.cells(refC[i / 2])[lane], i % 2))
          : A::count == 4 ? Value(w.cells<s32>(refC[i])[lane])
                          : Value(w.cells<float>(refC[i])[lane]);
  }
  for (int m = 0; m < 16; m++)
    for (int k = 0; k < depth; k++)
      for (int n = 0; n < 8; n++) c[m][n] += a[m][k] * b[k][n];
  for (int lane = 0; lane < 32; lane++) {
    for (int half = 0; half < 2; half++) {
      const Value* pair = &c[lane / 4 + half * 8][lane % 4 * 2];
      if (in.dests == 2)
        w.cells(in.op[half])[lane] =
            Half::narrow(narrowSticky(pair[0])) | Half::narrow(narrowSticky(pair[1])) << 16;
      else
        for (int i = 0; i < 2; i++)
          w.cells(in.op[2 * half + i])[lane] = A::count == 4 ? u32(s32(pair[i])) : bitsOf(pair[i]);
    }
  }
  if (w.block->counters) w.block->counters->tensorSteps += depthRegisters;
}

void decodeMultiply(Decoder& d) {
  int shape = d.choice({"m16n8k4", "m16n8k8", "m16n8k16", "m16n8k32"});
  Type result = d.type(), a = d.type(), b = d.type(), addend = d.type();
  if (shape < 0 || result != addend || !d.flag("row") || !d.flag("col")) d.reject();
  Handler run = nullptr;
  if (a == b && a == Type::F16 && (result == Type::F32 || result == Type::F16))
    run = multiply<Halves<Half>, Halves<Half>>;
  if (a == b && a == Type::BF16 && result == Type::F32)
    run = multiply<Halves<BFloat>, Halves<BFloat>>;
  if (a == b && a == Type::TF32 && result == Type::F32) run = multiply<TensorFloat, TensorFloat>;
  if (a == Type::S8 && sizeOf(b) == 1 && result == Type::S32)
    run = b == a ? multiply<Bytes<s8>, Bytes<s8>> : multiply<Bytes<s8>, Bytes<u8>>;
  if (a == Type::U8 && sizeOf(b) == 1 && result == Type::S32)
    run = b == a ? multiply<Bytes<u8>, Bytes<u8>> : multiply<Bytes<u8>, Bytes<s8>>;
  u32 depthRegisters = (sizeOf(a) << shape) / 4, accumulators = sizeOf(result);
  if (!run || depthRegisters < 1 || depthRegisters > 2) d.reject();

  std::vector<Ref> dests, sources;
  for (const Operand& o : d.elements(0, accumulators)) dests.push_back(d.dest(o, Type::B32));
  u32 counts[] = {2 * depthRegisters, depthRegisters, accumulators};
  for (int i = 0; i < 3; i++)
    for (const Operand& o : d.elements(i + 1, counts[i])) sources.push_back(d.source(o, Type::B32));
  sources.push_back(d.constant(~0u));
  d.emit(run, dests, sources).mode = depthRegisters;
  d.unit = Unit::Tensor;
}

// Operands: one register per 8x8 matrix; address, members. Mode 1 transposes.
void loadMatrices(Warp& w, const Instr& in, u32 mask) {
  requireWholeWarp(w, in, mask);
  Access rows(in, Intent::Read, 16);
  rows.matrix = true;
  rows.setAddresses(w, in.op[in.dests], in.wideAddress, in.offset);
  rows.resolve(w, in.space, ~0u >> (32 - 8 * in.dests));
  for (int m = 0; m < in.dests; m++) {
    auto at = [&](int row, int column) -> u32 {
      if (in.mode) std::swap(row, column);
      return reinterpret_cast<const u16*>(rows.host[8 * m + row])[column];
    };
    for (int lane = 0; lane < 32; lane++)
      w.cells(in.op[m])[lane] = at(lane / 4, lane % 4 * 2) | at(lane / 4, lane % 4 * 2 + 1) << 16;
  }
}

void decodeLoad(Decoder& d) {
  int size = d.choice({"x1", "x2", "x4"});
  if (size < 0 || !d.flag("m8n8") || !d.flag("b16")) d.reject();
  Decoder::Address at = d.address(d.operand(1), d.space());
  std::vector<Ref> dests;
  for (const Operand& o : d.elements(0, 1 << size)) dests.push_back(d.dest(o, Type::B32));
  Instr& in = d.emit(loadMatrices, dests, {at.base, d.constant(~0u)});
  in.space = at.space;
  in.wideAddress = at.wide;
  in.offset = at.offset;
  in.mode = d.flag("trans");
  d.unit = Unit::Memory;
}

}  // namespace

bool decodeMatrix(Decoder& d) {
  if (d.opcode != "mma" && d.opcode != "ldmatrix") return false;
  if (!d.flag("sync") || !d.flag("aligned")) d.reject();
  if (d.opcode == "mma")
    decodeMultiply(d);
  else
    decodeLoad(d);
  d.kernel.code.back().flow = Flow::Collective;
  return true;
}

}  // namespace cudasim
