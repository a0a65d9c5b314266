#pragma once

#include <string>
#include <unordered_map>

namespace fluorite {

class UniqueNames {
 public:
  // `wanted` the first time, and after that `wanted` with a number.
  std::string claim(const std::string& wanted) {
    std::string name = wanted;
    while (!claims_.try_emplace(name).second)
      name = wanted + "_" + std::to_string(++claims_[wanted]);
    return name;
  }

 private:
  std::unordered_map<std::string, size_t> claims_;  // The last number given to each.
};

}  // namespace fluorite
