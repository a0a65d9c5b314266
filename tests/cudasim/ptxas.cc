// Asks NVIDIA's assembler how many registers each kernel needs.
#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <filesystem>
#include <fstream>

#include "module.h"

namespace cudasim {
namespace {

// False if the program could not be started.
bool runToFile(std::vector<std::string> arguments, const std::string& log) {
  std::vector<char*> argv;
  for (std::string& argument : arguments) argv.push_back(argument.data());
  argv.push_back(nullptr);
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, log.c_str(), O_WRONLY | O_CREAT, 0600);
  posix_spawn_file_actions_adddup2(&actions, STDOUT_FILENO, STDERR_FILENO);
  pid_t child;
  bool started = posix_spawnp(&child, argv[0], &actions, nullptr, argv.data(), environ) == 0;
  posix_spawn_file_actions_destroy(&actions);
  while (started && waitpid(child, nullptr, 0) < 0 && errno == EINTR) {
  }
  return started;
}

}  // namespace

std::map<std::string, Resources> runPtxas(const std::string& ptx, u32 maxRegisters) {
  std::map<std::string, Resources> found;
  std::error_code ignored;
  std::string folder = std::filesystem::temp_directory_path(ignored) / "cudasim-XXXXXX";
  if (!mkdtemp(folder.data())) return found;
  std::ofstream(folder + "/module.ptx") << ptx;
  std::vector<std::string> command{
      "ptxas", "-v", "-arch=sm_90", "-o", folder + "/module.cubin", folder + "/module.ptx"};
  if (ptx.find("sm_90a") != ptx.npos) command[2] += 'a';
  if (maxRegisters) command.push_back(format("--maxrregcount=%u", maxRegisters));

  if (runToFile(command, folder + "/log")) {
    std::ifstream log(folder + "/log");
    std::string entry, function;
    bool complained = false;
    for (std::string line; std::getline(log, line);) {
      auto after = [&](std::string_view mark) {
        return line.find(mark) == line.npos ? nullptr : &line[line.find(mark) + mark.size()];
      };
      if (const char* name = after("Compiling entry function '")) {
        entry.assign(name, strcspn(name, "'"));
      } else if (const char* name = after("Function properties for ")) {
        function = name;
      } else if (after("bytes stack frame") && function == entry) {
        Resources& r = found[entry];
        sscanf(line.c_str(), "%u bytes stack frame, %u bytes spill stores, %u", &r.stackBytes,
               &r.spillStoreBytes, &r.spillLoadBytes);
      } else if (const char* count = after(": Used ")) {
        found[entry].registers = atoi(count);
      } else if (!complained && (after("error  ") || after("fatal  "))) {
        fprintf(stderr, "cudasim: warning: a real driver may reject this module: %s\n",
                line.c_str());
        complained = true;
      }
    }
  }
  std::filesystem::remove_all(folder, ignored);
  return found;
}

}  // namespace cudasim
