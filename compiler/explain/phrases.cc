#include "compiler/explain/phrases.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace fluorite::phrase {

std::string text(const Report& string) {
  const std::string quoted = string.dump(-1, ' ', false, Report::error_handler_t::replace);
  return quoted.substr(1, quoted.size() - 2);
}

std::vector<std::string> texts(const Report& strings) {
  std::vector<std::string> list;
  for (const Report& string : strings) list.push_back(text(string));
  return list;
}

std::string type(const Report& tensor) {
  return fmt::format("{}[{}]", text(tensor["type"]), fmt::join(texts(tensor["shape"]), ", "));
}

std::string quantity(double number, std::string_view unit) {
  constexpr std::string_view kPrefixes = "kMGTPE";
  size_t thousands = 0;
  for (; number >= 999.5 && thousands < kPrefixes.size(); ++thousands) number /= 1000;
  return fmt::format("{:.3g} {}{}", number, thousands ? kPrefixes.substr(thousands - 1, 1) : "",
                     unit);
}

}  // namespace fluorite::phrase
