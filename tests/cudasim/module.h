// A loaded module: its PTX, decoded kernels and variables.
#pragma once

#include <map>
#include <optional>

#include "kernel.h"
#include "memory.h"

namespace cudasim {

// What ptxas reports for a kernel.
struct Resources {
  u32 registers = 0, stackBytes = 0, spillStoreBytes = 0, spillLoadBytes = 0;
};

class Module {
 public:
  const std::string ptx;
  const u32 maxRegisters;  // 0: no limit
  std::map<std::string, Kernel, std::less<>> kernels;
  std::map<std::string, const Allocation*, std::less<>> variables;

  Module(std::string ptx, u32 maxRegisters, Context* context);
  Module(const Module&) = delete;
  ~Module() { releaseVariables(); }

  // Runs ptxas on first use; null if it is not on PATH or fails.
  const Resources* resources(const Kernel& kernel);

 private:
  std::optional<std::map<std::string, Resources>> assembled;

  void releaseVariables();
};

// The PTX in an image given to cuModuleLoadData: text, or a fat binary.
std::string ptxFromImage(const void* image);

std::map<std::string, Resources> runPtxas(const std::string& ptx, u32 maxRegisters);

}  // namespace cudasim
