#pragma once

#include <filesystem>
#include <map>
#include <nlohmann/json.hpp>
#include <string>

#include "schedules/choices.h"

// Tuning files. docs/tuning.md gives their format.
namespace fluorite::tune {

struct Key {
  std::string target;
  std::string device;  // That measured it.
  std::string kernel;
  int64_t bucket = 1;

  auto operator<=>(const Key&) const = default;
};

struct Record {
  Knobs knobs;
  double default_seconds = 0;
  double seconds = 0;

  double ratio() const { return seconds / default_seconds; }
};

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Key, target, device, kernel, bucket)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Record, knobs, default_seconds, seconds)

using Records = std::map<Key, Record>;

// Keeps whichever record for the key gains more over the default. Says whether it is this one.
bool offer(Records& records, const Key& key, const Record& record);

Records read_records(const std::filesystem::path& file);

// If it fails, the file is as it was.
void write_records(const Records& records, const std::filesystem::path& file);

}  // namespace fluorite::tune
