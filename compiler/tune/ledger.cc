#include "compiler/tune/ledger.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <cstring>
#include <sstream>

#include "compiler/files.h"
#include "ir/error.h"

namespace fluorite::tune {
namespace {

using nlohmann::json;

[[noreturn]] void fail(const std::filesystem::path& journal) {
  const bool is_held = errno == EACCES || errno == EAGAIN;
  throw Error(
      fmt::format("'{}'", journal.string()),
      {.cause = std::strerror(errno),
       .remedy = is_held ? "if another run is tuning into this file, use one each and merge them"
                         : "check the path, its permissions and the free space on its disk"});
}

std::vector<Measurement> read_journal(const std::filesystem::path& file) {
  std::vector<Measurement> journal;
  std::istringstream lines(exists(file) ? read_file(file) : "");
  for (std::string line; std::getline(lines, line);) {
    try {
      journal.push_back(json::parse(line));
    } catch (const json::exception&) {
      continue;  // A kill cut it short. Its trial will be run again.
    }
  }
  return journal;
}

}  // namespace

Ledger::Ledger(std::filesystem::path file)
    : file_(std::move(file)),
      journal_file_(file_.string() + ".trials"),
      journal_(read_journal(journal_file_)) {
  if (exists(file_)) records_ = read_records(file_);
  descriptor_ = open(journal_file_.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666);
  if (descriptor_ < 0 || lockf(descriptor_, F_TLOCK, 0) != 0) fail(journal_file_);
  for (const Measurement& measurement : journal_) {
    if (measurement.confirmed) offer(records_, measurement.key, measurement.record);
  }
  write_records(records_, file_);
}

Ledger::~Ledger() { close(descriptor_); }

double Ledger::best_ratio(const Key& key) const {
  const auto found = records_.find(key);
  return found == records_.end() ? 1 : found->second.ratio();
}

Bar Ledger::bar(const Key& key) const {
  return {.ratio = best_ratio(key),
          .seconds = quietest_.contains(key) ? quietest_.at(key) : HUGE_VAL};
}

void Ledger::add(const Measurement& measurement) {
  // The newline comes first, to end any line that a kill cut short.
  const std::string line =
      "\n" + json(measurement).dump(-1, ' ', false, json::error_handler_t::replace);
  if (write(descriptor_, line.data(), line.size()) != std::ssize(line)) fail(journal_file_);
  journal_.push_back(measurement);
  if (measurement.failure.empty()) {
    quietest_[measurement.key] =
        std::min(bar(measurement.key).seconds, measurement.record.default_seconds);
  }
  if (measurement.confirmed && offer(records_, measurement.key, measurement.record)) {
    write_records(records_, file_);
  }
}

std::string describe(const Measurement& measurement) {
  std::string knobs;
  for (const auto& [knob, value] : measurement.record.knobs)
    knobs += fmt::format("{}={} ", knob, value);
  if (!measurement.failure.empty()) return fmt::format("{}failed: {}", knobs, measurement.failure);
  return fmt::format("{}{:.2f}x{}", knobs, 1 / measurement.record.ratio(),
                     measurement.confirmed ? ", confirmed" : "");
}

}  // namespace fluorite::tune
