#include "compiler/tune/bundle.h"

#include <fmt/format.h>

#include "compiler/files.h"
#include "compiler/processes.h"
#include "compiler/toolchain.h"
#include "compiler/tune/proposals.h"
#include "ir/error.h"

namespace fluorite::tune {
namespace {

namespace fs = std::filesystem;

// Candidates of one kernel nearly always have the same weights file.
void share_weights(const Trial& trial) {
  const fs::path original = trial.baseline / "candidate.weights",
                 copy = trial.candidate / "candidate.weights";
  if (read_file(original) != read_file(copy)) return;
  fs::remove(copy);
  fs::create_hard_link(original, copy);
}

std::vector<Trial> build_candidates(const Task& task, size_t count, const fs::path& folder) {
  Proposals proposals(task);
  task.build({}, folder / "default");
  std::vector<Trial> built, batch;
  for (size_t number = 0; number < count; batch.clear()) {
    for (; number < count && batch.size() < cpu_count(); ++number) {
      const std::optional<Knobs> knobs = proposals.next();
      if (!knobs) continue;
      batch.push_back({.key = task.key,
                       .knobs = *knobs,
                       .baseline = folder / "default",
                       .candidate = folder / std::to_string(number),
                       .shapes = task.shapes});
    }
    const std::vector<std::string> failures = build_all(task, batch);
    for (size_t k = 0; k < batch.size(); ++k) {
      if (failures[k].empty()) share_weights(built.emplace_back(batch[k]));
    }
  }
  return built;
}

}  // namespace

void write_bundle(const std::vector<Task>& tasks, size_t candidates, const fs::path& folder) {
  if (exists(folder)) {
    throw Error(fmt::format("--bundle {}", folder.string()),
                {.cause = "it exists, and may hold results", .remedy = "name a new folder"});
  }
  const TemporaryFolder aside(absolute(folder / "").parent_path().parent_path());
  const fs::path root = aside / "bundle";
  std::vector<Trial> trials;
  for (size_t k = 0; k < tasks.size(); ++k) {
    fmt::println(stderr, "[{}/{}] building candidates for {}", k + 1, tasks.size(), tasks[k].name);
    for (Trial& trial :
         build_candidates(tasks[k], candidates, root / "kernels" / std::to_string(k))) {
      trial.baseline = trial.baseline.lexically_relative(root);
      trial.candidate = trial.candidate.lexically_relative(root);
      trials.push_back(std::move(trial));
    }
  }
  publish({{"trials.json", nlohmann::json(trials).dump(1)}}, root);
  fs::copy(support_files() / "bundle", root);
  fs::rename(root, folder);
}

}  // namespace fluorite::tune
