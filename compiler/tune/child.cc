#include "compiler/tune/child.h"

#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstdio>
#include <cstring>
#include <system_error>
#include <utility>

namespace fluorite::tune {
namespace {

[[noreturn]] void be_child(const std::function<std::string()>& work, unsigned seconds, int pipe) {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  alarm(seconds);
  int status = 0;
  std::string text;
  try {
    text = work();
  } catch (const std::exception& error) {
    text = error.what();
    status = 1;
  }
  dprintf(pipe, "%s", text.c_str());
  _exit(status);  // The parent's destructors are not ours to run.
}

}  // namespace

Child::Child(const std::function<std::string()>& work, unsigned time_limit_seconds) {
  std::array<int, 2> ends{};
  if (pipe(ends.data()) != 0) throw std::system_error(errno, std::generic_category(), "pipe");
  process_ = fork();
  if (process_ == 0) be_child(work, time_limit_seconds, ends[1]);
  if (process_ < 0) throw std::system_error(errno, std::generic_category(), "fork");
  close(ends[1]);
  pipe_ = ends[0];
}

Child::~Child() {
  close(pipe_);
  if (process_ == 0) return;
  kill(process_, SIGKILL);
  waitpid(process_, nullptr, 0);
}

Child::Outcome Child::wait() {
  std::string text;
  std::array<char, 4096> piece{};
  for (ssize_t count = 0; (count = read(pipe_, piece.data(), piece.size())) > 0;) {
    text.append(piece.data(), count);
  }
  int status = 0;
  waitpid(std::exchange(process_, 0), &status, 0);
  if (WIFSIGNALED(status))
    text = WTERMSIG(status) == SIGALRM ? "it took too long" : strsignal(WTERMSIG(status));
  return {.succeeded = status == 0, .text = text};
}

}  // namespace fluorite::tune
