#include "module.h"

#include <dlfcn.h>

#include "decoder.h"

namespace cudasim {
namespace {

template <class T>
T field(const u8* at, size_t offset) {
  T value;
  memcpy(&value, at + offset, sizeof value);
  return value;
}

std::string expandLz4(const u8* in, size_t size, size_t expandedSize) {
  std::string out;
  const u8* end = in + size;
  auto byte = [&]() -> size_t {
    return in < end ? *in++ : (fail(InvalidImage, "truncated fat binary"), 0);
  };
  auto length = [&](size_t n) {
    for (size_t more = n == 15 ? 255 : 0; more == 255;) n += more = byte();
    return n;
  };
  while (out.size() < expandedSize) {
    size_t token = byte();
    for (size_t n = length(token >> 4); n; n--) out += char(byte());
    if (in == end) break;
    size_t distance = byte();
    distance |= byte() << 8;
    if (!distance || distance > out.size()) fail(InvalidImage, "corrupt fat binary");
    for (size_t n = length(token & 15) + 4; n; n--) out += out[out.size() - distance];
  }
  return out;
}

std::string expandZstd(const u8* in, size_t size, size_t expandedSize) {
  using Decompress = size_t (*)(void*, size_t, const void*, size_t);
  static void* library = dlopen("libzstd.so.1", RTLD_NOW);
  auto decompress =
      library ? reinterpret_cast<Decompress>(dlsym(library, "ZSTD_decompress")) : nullptr;
  if (!decompress)
    fail(NotSupported,
         "this fat binary needs libzstd.so.1; install it or build with --no-compress");
  std::string out(expandedSize, '\0');
  if (decompress(out.data(), out.size(), in, size) > expandedSize)
    fail(InvalidImage, "corrupt fat binary");
  return out;
}

// The newest PTX that an sm_90 can use.
std::string ptxFromFatBinary(const u8* image) {
  constexpr u64 ptxKind = 1, lz4Flag = 0x2000, zstdFlag = 0x8000, minimumHeader = 64;
  const u8 *entry = image + field<u16>(image, 6), *end = entry + field<u64>(image, 8),
           *best = nullptr;
  auto architecture = [](const u8* e) { return field<u32>(e, 28); };
  while (entry < end) {
    u64 left = end - entry, header = left < minimumHeader ? 0 : field<u32>(entry, 4);
    if (header < minimumHeader || header > left || field<u64>(entry, 8) > left - header)
      fail(InvalidImage, "corrupt fat binary");
    if (field<u16>(entry, 0) == ptxKind && architecture(entry) <= 90 &&
        (!best || architecture(entry) > architecture(best)))
      best = entry;
    entry += header + field<u64>(entry, 8);
  }
  if (!best)
    fail(NoBinaryForGpu,
         "the fat binary holds no PTX for sm_90 or older; machine code cannot be run");
  const u8* payload = best + field<u32>(best, 4);
  u64 size = field<u64>(best, 8), packed = std::min<u64>(size, field<u32>(best, 16)),
      flags = field<u64>(best, 40), expanded = field<u64>(best, 56);
  std::string text = flags & lz4Flag    ? expandLz4(payload, packed, expanded)
                     : flags & zstdFlag ? expandZstd(payload, packed, expanded)
                                        : std::string(payload, payload + size);
  return text.c_str();
}

}  // namespace

std::string ptxFromImage(const void* image) {
  auto text = static_cast<const char*>(image);
  auto bytes = static_cast<const u8*>(image);
  if (!strncmp(text, "\xb1\x43\x62\x46", 4))
    return ptxFromImage(field<const void*>(bytes, 8));  // nvcc's wrapper
  if (!strncmp(text, "\x50\xed\x55\xba", 4)) return ptxFromFatBinary(bytes);
  if (!strncmp(text, "\177ELF", 4))
    fail(NoBinaryForGpu, "a cubin is machine code and cannot be run; load PTX instead");
  return text;
}

Module::Module(std::string text, u32 maxRegisters, Context* context)
    : ptx(std::move(text)), maxRegisters(maxRegisters) {
  Syntax syntax = parsePtx(ptx);
  if (syntax.target > 90)
    fail(InvalidPtx, format("PTX for sm_%u does not run on sm_90", syntax.target));
  std::vector<const Variable*> stored;
  auto collect = [&](const std::vector<Variable>& declared) {
    for (const Variable& v : declared)
      if ((v.space == Space::Global || v.space == Space::Const) && !v.external)
        stored.push_back(&v);
  };
  collect(syntax.variables);
  for (const Function& f : syntax.functions)
    for (const Scope& scope : f.scopes) collect(scope.variables);

  try {
    GlobalAddresses addresses;
    for (const Variable* v : stored) {
      if (addresses.contains(v->name))
        fail(InvalidPtx, format("PTX line %u: variable defined twice", v->line));
      const Allocation& memory = allocate(v->bytes, Allocation::ModuleVariable, context);
      variables[std::string(v->name)] = &memory;
      addresses[v->name] = memory.base;
      memset(memory.host, 0, v->bytes);
    }
    for (const Variable* v : stored) {
      u8* at = variables.find(v->name)->second->host;
      for (const Operand& item : v->initializer) {
        if (item.kind == Operand::Name && !addresses.contains(item.name))
          fail(InvalidPtx, format("PTX line %u: unsupported initializer '%s'", v->line,
                                  std::string(item.name).c_str()));
        u64 bits =
            item.kind == Operand::Name ? addresses[item.name] + item.value : item.bitsAs(v->type);
        memcpy(at, &bits, sizeOf(v->type));
        at += sizeOf(v->type);
      }
    }
    for (const Function& f : syntax.functions)
      if (f.isKernel) kernels.emplace(f.name, Decoder::decode(ptx, syntax, f, addresses));
  } catch (...) {
    releaseVariables();
    throw;
  }
}

void Module::releaseVariables() {
  for (auto& [name, memory] : variables) release(*memory);
}

const Resources* Module::resources(const Kernel& kernel) {
  if (!assembled) assembled = runPtxas(ptx, maxRegisters);
  auto found = assembled->find(kernel.name);
  return found == assembled->end() ? nullptr : &found->second;
}

}  // namespace cudasim
