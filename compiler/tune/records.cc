#include "compiler/tune/records.h"

#include <fmt/format.h>

#include "compiler/files.h"
#include "ir/error.h"

namespace fluorite::tune {
namespace {

using nlohmann::json;

constexpr int kFormat = 1;
constexpr int64_t kMaxBucket = int64_t{1} << 60;

[[noreturn]] void reject(const std::filesystem::path& file, const Problem& problem) {
  throw Error(fmt::format("tuning file '{}'", file.string()), problem);
}

}  // namespace

bool offer(Records& records, const Key& key, const Record& record) {
  const auto [held, is_new] = records.emplace(key, record);
  if (!is_new && record.ratio() >= held->second.ratio()) return false;
  held->second = record;
  return true;
}

Records read_records(const std::filesystem::path& file) try {
  const json all = json::parse(read_file(file));
  if (const int format = all.at("fluorite_tuning"); format != kFormat) {
    reject(file,
           {.cause = fmt::format("it has format {}, and this release reads {}", format, kFormat),
            .remedy = "use the release that wrote it, or a later one"});
  }
  Records records;
  for (const json& entry : all.at("records").get_ref<const json::array_t&>()) {
    const Key key = entry;
    const Record record = entry;
    if (key.bucket < 1 || key.bucket > kMaxBucket ||
        !(record.seconds > 0 && record.default_seconds > 0)) {
      reject(file, {.cause = fmt::format("a size or time in {} is out of range", entry.dump()),
                    .remedy = "remove that record"});
    }
    offer(records, key, record);
  }
  return records;
} catch (const json::exception& error) {
  reject(file, {.cause = fmt::format("it is damaged, or holds something else: {}", error.what()),
                .remedy = "name a file that 'fluorite tune' wrote, or mend this one"});
}

void write_records(const Records& records, const std::filesystem::path& file) {
  json list = json::array();
  for (const auto& [key, record] : records) list.emplace_back(key).update(json(record));
  const json all = {{"fluorite_tuning", kFormat}, {"records", list}};
  publish({{file.filename(), all.dump(2) + "\n"}}, std::filesystem::absolute(file).parent_path());
}

}  // namespace fluorite::tune
