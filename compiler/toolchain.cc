#include "compiler/toolchain.h"

#include <fmt/format.h>

#include "compiler/files.h"
#include "compiler/processes.h"

namespace fluorite {
namespace {

namespace fs = std::filesystem;

struct Tool {
  const char* variable;
  const char* built_with;
};

constexpr Tool kCompiler{"CC", DEFAULT_CC};
constexpr Tool kObjcopy{"OBJCOPY", DEFAULT_OBJCOPY};
constexpr Tool kArchiver{"AR", DEFAULT_AR};

fs::path install_root() { return fs::canonical("/proc/self/exe").parent_path().parent_path(); }

// Runs in `folder`, so that no temporary path reaches the output.
void run(const Tool& tool, const fs::path& folder, std::vector<std::string> arguments) {
  // The shell splits the variable, which may be "ccache gcc". It does not touch the arguments.
  const std::string script = fmt::format(R"(exec ${{{}:-"$0"}} "$@")", tool.variable);
  arguments.insert(arguments.begin(), {"/bin/sh", "-c", script, tool.built_with});
  run_in_workers({{.subject = "linking the library",
                   .work = [&] { become(arguments, folder); },
                   .remedy = fmt::format("check the free disk space, or set {} to a working tool",
                                         tool.variable)}});
}

}  // namespace

fs::path support_files() { return install_root() / "lib/fluorite"; }

fs::path runtime_headers() { return install_root() / "include/fluorite"; }

Binaries link(const std::string& host_code, const CompiledRoutines& routines, Device device,
              const std::string& name, const std::string& entry) {
  const TemporaryFolder folder;
  write_file(folder / "host.c", host_code);
  // Optimizing takes four times as long, and saves time that only a tiny model would notice.
  constexpr size_t kMostOptimizedBytes = 64 << 10;
  run(kCompiler, folder.path(),
      {"-std=c11", host_code.size() <= kMostOptimizedBytes ? "-O1" : "-O0", "-fPIC",
       "-fvisibility=hidden", "-I", runtime_headers(), "-c", "host.c"});

  // One object, so that the references between its parts can be made local.
  const std::string object = name + ".model.o";
  std::vector<std::string> merge = {"-r", "-nostdlib", "-Wl,--force-group-allocation",
                                    "-o", object,      "host.o"};
  for (const auto& [symbol, routine] : routines) {
    write_file(folder / merge.emplace_back(symbol + ".o"), routine.object);
  }
  merge.push_back(support_files() / fmt::format("libfluorite_runtime_{}.a",
                                                device == Device::kCuda ? "cuda" : "cpu"));
  run(kCompiler, folder.path(), merge);
  run(kObjcopy, folder.path(), {"--keep-global-symbol", entry, object});

  run(kArchiver, folder.path(), {"rcsD", "static", object});
  run(kCompiler, folder.path(),
      {"-shared", "-o", "shared", object, "-Wl,--defsym=fluorite_program_entry=" + entry,
       fmt::format("-Wl,-soname,lib{}.so", name),
       "-Wl,-z,defs,-Bsymbolic,--gc-sections,--as-needed", "-lm"});
  return {.shared_library = read_file(folder / "shared"),
          .static_archive = read_file(folder / "static")};
}

}  // namespace fluorite
