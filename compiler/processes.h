#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <vector>

namespace fluorite {

struct Job {
  std::string subject;  // For the error, if it fails.
  std::function<void()> work;
  std::string remedy = "this is a fault in Fluorite; please report it, with the model";
};

// That this process may run on.
size_t cpu_count();

// Runs each job in a forked process, as many at once as there are CPUs. If one throws, crashes or
// exits with a status, no more are started, and the Error holds what it printed.
void run_in_workers(const std::vector<Job>& jobs, const std::function<void()>& after_each = [] {});

// For a job: replaces its process by a program from PATH, which runs in `folder`.
[[noreturn]] void become(std::vector<std::string> command, const std::filesystem::path& folder);

}  // namespace fluorite
