#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "ir/dim.h"

namespace fluorite {

// Text with Dims in it, which read as formulas at compile time and as numbers at run time.
class Message {
 public:
  using Part = std::variant<std::string, Dim>;
  using Argument = std::variant<std::string, Dim, Shape>;

  // Each "{}" in `pattern` stands for the next argument.
  Message(std::string_view pattern, const std::vector<Argument>& arguments);
  Message(const char* text);  // NOLINT(google-explicit-constructor)

  Message& operator+=(const Message& more);

  const std::vector<Part>& parts() const { return *parts_; }

 private:
  std::shared_ptr<const std::vector<Part>> parts_;  // Shared, since graphs are copied.
};

std::string to_string(const Message& message);

// A condition that the compiler relies on but could not prove.
struct Guard {
  Dim condition;
  std::string subject;  // As in Error.
  Message cause;
  std::string remedy;
};

}  // namespace fluorite
