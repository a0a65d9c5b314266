#include "compiler/processes.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstring>
#include <map>
#include <optional>
#include <system_error>

#include "compiler/files.h"
#include "ir/error.h"

namespace fluorite {
namespace {

[[noreturn]] void be_worker(const Job& job, const std::filesystem::path& log) {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  dup2(creat(log.c_str(), 0600), STDERR_FILENO);
  int status = 0;
  try {
    job.work();
  } catch (const std::exception& error) {
    std::fputs(error.what(), stderr);
    status = 1;
  }
  _exit(status);  // The parent's destructors are not ours to run.
}

std::string failure_text(int status, const std::filesystem::path& log) {
  std::string text = read_file(log);
  text.erase(text.find_last_not_of('\n') + 1);
  if (WIFSIGNALED(status)) return fmt::format("{}. {}", strsignal(WTERMSIG(status)), text);
  return text;
}

}  // namespace

size_t cpu_count() {
  cpu_set_t cpus;
  return sched_getaffinity(0, sizeof(cpus), &cpus) == 0 ? CPU_COUNT(&cpus) : 1;
}

void run_in_workers(const std::vector<Job>& jobs, const std::function<void()>& after_each) {
  const TemporaryFolder logs;
  std::map<pid_t, size_t> running;
  std::optional<Error> failure;
  for (size_t next = 0; (next < jobs.size() && !failure) || !running.empty();) {
    if (next < jobs.size() && !failure && running.size() < cpu_count()) {
      const pid_t child = fork();
      if (child < 0) throw std::system_error(errno, std::generic_category(), "fork");
      if (child == 0) be_worker(jobs[next], logs / std::to_string(next));
      running.emplace(child, next++);
      continue;
    }
    int status = 0;
    const pid_t child = wait(&status);
    if (child < 0 && errno != EINTR)
      throw std::system_error(errno, std::generic_category(), "wait");
    const auto finished = running.extract(child);
    if (finished) after_each();
    if (finished && status != 0 && !failure) {
      const Job& job = jobs[finished.mapped()];
      const std::string cause = failure_text(status, logs / std::to_string(finished.mapped()));
      failure.emplace(job.subject, Problem{.cause = cause, .remedy = job.remedy});
    }
  }
  if (failure) throw Error(*failure);
}

void become(std::vector<std::string> command, const std::filesystem::path& folder) {
  std::vector<char*> pointers;
  for (std::string& argument : command) pointers.push_back(argument.data());
  pointers.push_back(nullptr);
  std::filesystem::current_path(folder);
  execvp(pointers.front(), pointers.data());
  throw std::system_error(errno, std::generic_category(),
                          "'" + command.front() + "' cannot be run");
}

}  // namespace fluorite
