#include "support/process.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <stdexcept>
#include <system_error>

namespace fluorite::test {

Outcome run_program(std::vector<std::string> command, const Path& record) {
  std::vector<char*> arguments;
  for (std::string& argument : command) arguments.push_back(argument.data());
  arguments.push_back(nullptr);

  constexpr int kOverwrite = O_WRONLY | O_CREAT | O_TRUNC;
  const Path out = record / "stdout", err = record / "stderr";
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, out.c_str(), kOverwrite, 0644);
  posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, err.c_str(), kOverwrite, 0644);
  pid_t child;
  const int error =
      posix_spawnp(&child, arguments[0], &actions, nullptr, arguments.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  if (error) throw std::system_error(error, std::generic_category(), "cannot run " + command[0]);

  int status;
  if (TEMP_FAILURE_RETRY(waitpid(child, &status, 0)) < 0) {
    throw std::system_error(errno, std::generic_category(), "cannot wait for " + command[0]);
  }
  write_file(record / "status",
             std::to_string(WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status)));
  return recorded_outcome(record);
}

Outcome recorded_outcome(const Path& record) {
  return {.status = std::stoi(read_file(record / "status")),
          .out = read_file(record / "stdout"),
          .err = read_file(record / "stderr")};
}

std::string output_of(const Outcome& outcome) {
  if (outcome.status == 0) return outcome.out;
  throw std::runtime_error("exit status " + std::to_string(outcome.status) + "\n" + outcome.err);
}

}  // namespace fluorite::test
