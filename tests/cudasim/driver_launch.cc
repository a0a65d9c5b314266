// Modules, functions and kernel launches.
#include <cstdio>
#include <fstream>
#include <utility>

#include "driver.h"
#include "profile.h"

namespace cudasim {
namespace {

// The values of CUjit_option that matter here.
enum JitOption : int {
  MaxRegisters = 0,
  InfoLog = 3,
  InfoLogSize = 4,
  ErrorLog = 5,
  ErrorLogSize = 6
};

void loadModule(ModuleHandle** out, const void* image, u32 count = 0, const int* options = nullptr,
                void** values = nullptr) {
  Context& context = currentContext();
  required(out), required(static_cast<const char*>(image));
  auto option = [&](JitOption wanted) -> void** {
    for (u32 i = 0; i < count; i++)
      if ((&required(options))[i] == wanted) return &required(values) + i;
    return nullptr;
  };
  auto number = [&](JitOption wanted) {
    return option(wanted) ? u32(uintptr_t(*option(wanted))) : 0;
  };
  auto writeLog = [&](JitOption buffer, JitOption size, const std::string& text) {
    if (!option(buffer) || !*option(buffer) || !number(size)) return;
    snprintf(static_cast<char*>(*option(buffer)), number(size), "%s", text.c_str());
    *option(size) = reinterpret_cast<void*>(strlen(static_cast<char*>(*option(buffer))));
  };
  writeLog(InfoLog, InfoLogSize, "");
  try {
    *out = driver().modules.add(
        {&context, std::make_shared<Module>(ptxFromImage(image), number(MaxRegisters), &context)});
    writeLog(ErrorLog, ErrorLogSize, "");
  } catch (const Error& error) {
    writeLog(ErrorLog, ErrorLogSize, error.message);
    throw;
  }
}

u32 registersOf(const KernelHandle& f) {
  const Resources* resources = f.module->resources(*f.kernel);
  return resources ? resources->registers : 0;
}

void checkShape(const KernelHandle& f, const Launch& launch) {
  const Kernel& kernel = *f.kernel;
  const Dim3 &grid = launch.grid, &block = launch.block;
  auto refuse = [&](Status status, const std::string& why) {
    fail(status, format("kernel %s, grid %s, block %s: %s", kernel.name.c_str(),
                        grid.text().c_str(), block.text().c_str(), why.c_str()));
  };
  if (!grid.x || !grid.y || !grid.z || !block.x || !block.y || !block.z)
    refuse(InvalidValue, "a dimension is zero");
  if (grid.x > INT32_MAX || grid.y > 65535 || grid.z > 65535)
    refuse(InvalidValue, "the largest grid is (2147483647,65535,65535)");
  if (block.x > 1024 || block.y > 1024 || block.z > 64)
    refuse(InvalidValue, "the largest block is (1024,1024,64)");
  if (block.count() > kernel.maxThreads)
    refuse(InvalidValue, format("more than %u threads per block", kernel.maxThreads));
  if (kernel.requiredBlock.x && kernel.requiredBlock != block)
    refuse(InvalidValue, "the kernel requires block " + kernel.requiredBlock.text());
  if (launch.dynamicSharedBytes > f.dynamicSharedLimit)
    refuse(InvalidValue,
           format("%u bytes of dynamic shared memory, but the limit is %u (see cuFuncSetAttribute)",
                  launch.dynamicSharedBytes, f.dynamicSharedLimit));
  // Running ptxas takes a while, so ask only if the registers could plausibly run out.
  u32 plausible =
      std::min(f.module->maxRegisters ? f.module->maxRegisters : 255, kernel.registerRows + 32);
  if (!residentBlocks(block.count(), 0, plausible) &&
      !residentBlocks(block.count(), 0, registersOf(f)))
    refuse(LaunchOutOfResources,
           format("%u registers per thread do not fit in an SM", registersOf(f)));
}

std::vector<u8> copyArguments(const Kernel& kernel, void** parameters, void** extra) {
  std::vector<u8> arguments(kernel.parameterBytes);
  if (parameters && extra) fail(InvalidValue, "both kernelParams and extra are given");
  if (arguments.empty()) return arguments;
  if (parameters) {
    for (const Kernel::Parameter& p : kernel.parameters)
      memcpy(arguments.data() + p.offset, &required(static_cast<u8*>(*parameters++)), p.bytes);
    return arguments;
  }
  constexpr uintptr_t bufferPointer = 1, bufferSize = 2;
  u8* buffer = nullptr;
  size_t size = 0;
  for (; extra && extra[0]; extra += 2) {
    if (uintptr_t(extra[0]) == bufferPointer)
      buffer = static_cast<u8*>(extra[1]);
    else if (uintptr_t(extra[0]) == bufferSize)
      size = required(static_cast<size_t*>(extra[1]));
    else
      fail(InvalidValue, "unknown key in extra");
  }
  if (!buffer || size < arguments.size())
    fail(InvalidValue,
         format("kernel %s needs %zu bytes of arguments", kernel.name.c_str(), arguments.size()));
  memcpy(arguments.data(), buffer, arguments.size());
  return arguments;
}

// As on a GPU, a fault does not fail the launch itself but every call after it.
void run(Context& context, Module& module, const Launch& launch) {
  Settings settings = Settings::read();
  static bool warned = false;
  if (settings.sample && settings.sample < launch.grid.count() && !std::exchange(warned, true))
    fprintf(stderr,
            "cudasim: CUDASIM_SAMPLE is set: most blocks are skipped, so results are INVALID\n");
  std::optional<Counters> counters;
  if (!settings.profile.empty()) counters.emplace(*launch.kernel);
  try {
    auto start = std::chrono::steady_clock::now();
    u64 blocksRun = execute(launch, settings, counters ? &*counters : nullptr);
    std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
    if (counters)
      reportProfile(settings.profile, launch, *counters, blocksRun,
                    module.resources(*launch.kernel), elapsed.count());
  } catch (const Error& error) {
    printError("fault", error);
    context.fault = error.status;
  }
}

void launchKernel(KernelHandle* handle, Dim3 grid, Dim3 block, u32 sharedBytes, Stream* stream,
                  void** parameters, void** extra) {
  Context* context = &currentContext();
  const KernelHandle& f = driver().kernels.get(handle);
  if (f.context != context) fail(InvalidHandle, "the function belongs to another context");
  if (uintptr_t(stream) > 2 && driver().streams.get(stream).context != context)
    fail(InvalidHandle, "the stream belongs to another context");
  Launch launch{f.kernel, grid, block, sharedBytes, copyArguments(*f.kernel, parameters, extra)};
  checkShape(f, launch);
  submit(stream, [context, loaded = std::weak_ptr(f.module), launch = std::move(launch)] {
    auto module = loaded.lock();
    if (!module) fail(InvalidHandle, "the graph uses a module that has been unloaded");
    run(*context, *module, launch);
  });
}

// CUlaunchConfig
struct LaunchConfig {
  Dim3 grid, block;
  u32 sharedBytes;
  Stream* stream;
  void* attributes;
  u32 attributeCount;
};

}  // namespace

API cuModuleLoadData(ModuleHandle** module, const void* image) {
  GUARDED({ loadModule(module, image); });
}
API cuModuleLoadFatBinary(ModuleHandle** module, const void* image) {
  GUARDED({ loadModule(module, image); });
}

API cuModuleLoadDataEx(ModuleHandle** module, const void* image, u32 count, int* options,
                       void** values) {
  GUARDED({ loadModule(module, image, count, options, values); });
}

API cuModuleLoad(ModuleHandle** module, const char* path) {
  GUARDED({
    std::ifstream file(&required(path), std::ios::binary);
    if (!file) fail(FileNotFound, path);
    loadModule(module, std::string(std::istreambuf_iterator<char>(file), {}).c_str());
  });
}

API cuModuleUnload(ModuleHandle* module) {
  GUARDED({
    for (auto& [name, function] : driver().modules.get(module).functions)
      driver().kernels.remove(function);
    driver().modules.remove(module);
  });
}

API cuModuleGetFunction(KernelHandle** function, ModuleHandle* handle, const char* name) {
  GUARDED({
    currentContext();
    ModuleHandle& m = driver().modules.get(handle);
    auto kernel = m.module->kernels.find(&required(name));
    if (kernel == m.module->kernels.end()) fail(NotFound, format("no kernel named '%s'", name));
    KernelHandle*& known = m.functions[name];
    if (!known)
      known = driver().kernels.add({m.context, m.module, &kernel->second,
                                    h100::sharedDefaultLimit - kernel->second.staticSharedBytes});
    required(function) = known;
  });
}

API cuModuleGetGlobal_v2(u64* address, size_t* bytes, ModuleHandle* module, const char* name) {
  GUARDED({
    currentContext();
    const auto& variables = driver().modules.get(module).module->variables;
    auto variable = variables.find(&required(name));
    if (variable == variables.end()) fail(NotFound, format("no variable named '%s'", name));
    if (address) *address = variable->second->base;
    if (bytes) *bytes = variable->second->size;
  });
}

API cuFuncSetAttribute(KernelHandle* function, int attribute, int value) {
  GUARDED({
    constexpr int maxDynamicShared = 8, preferredCarveout = 9;
    KernelHandle& f = driver().kernels.get(function);
    if (attribute == preferredCarveout && value >= -1 && value <= 100) return;
    if (attribute != maxDynamicShared) fail(InvalidValue, "unsupported attribute or value");
    if (u32(value) > h100::sharedOptInLimit - f.kernel->staticSharedBytes)
      fail(InvalidValue,
           format("a block can have at most %u bytes of shared memory", h100::sharedOptInLimit));
    f.dynamicSharedLimit = value;
  });
}

API cuFuncGetAttribute(int* value, int attribute, KernelHandle* function) {
  GUARDED({
    const KernelHandle& f = driver().kernels.get(function);
    int& out = required(value);
    switch (attribute) {
      case 0:  // threads per block
        for (out = f.kernel->maxThreads; out > 32 && !residentBlocks(out, 0, registersOf(f));)
          out = (out - 1) / 32 * 32;
        break;
      case 1:
        out = f.kernel->staticSharedBytes;
        break;
      case 2:
      case 7:
        out = 0;
        break;  // constant bytes, cache mode
      case 3:
        out = f.kernel->localBytes;
        break;
      case 4:
        out = registersOf(f);
        break;
      case 5:
      case 6:
        out = 90;
        break;  // PTX and binary version
      case 8:
        out = f.dynamicSharedLimit;
        break;
      case 9:
        out = -1;
        break;  // carveout
      default:
        fail(InvalidValue, "unsupported attribute");
    }
  });
}

API cuFuncSetCacheConfig(KernelHandle* function, int) {
  GUARDED({ driver().kernels.get(function); });
}

API cuOccupancyMaxActiveBlocksPerMultiprocessor(int* blocks, KernelHandle* function, int threads,
                                                size_t sharedBytes) {
  GUARDED({
    const KernelHandle& f = driver().kernels.get(function);
    if (threads <= 0) fail(InvalidValue, "the block has no threads");
    bool fits = u32(threads) <= f.kernel->maxThreads && sharedBytes <= f.dynamicSharedLimit;
    required(blocks) =
        fits ? residentBlocks(threads, f.kernel->staticSharedBytes + sharedBytes, registersOf(f))
             : 0;
  });
}

API cuLaunchKernel(KernelHandle* function, u32 gridX, u32 gridY, u32 gridZ, u32 blockX, u32 blockY,
                   u32 blockZ, u32 sharedBytes, Stream* stream, void** parameters, void** extra) {
  GUARDED({
    launchKernel(function, {gridX, gridY, gridZ}, {blockX, blockY, blockZ}, sharedBytes, stream,
                 parameters, extra);
  });
}

API cuLaunchKernelEx(const LaunchConfig* config, KernelHandle* function, void** parameters,
                     void** extra) {
  GUARDED({
    if (required(config).attributeCount) fail(NotSupported, "launch attributes are not supported");
    launchKernel(function, config->grid, config->block, config->sharedBytes, config->stream,
                 parameters, extra);
  });
}

}  // namespace cudasim
