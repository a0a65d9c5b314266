#include "ir/guard.h"

#include "ir/error.h"

namespace fluorite {

Message::Message(std::string_view pattern, const std::vector<Argument>& arguments) {
  std::vector<Part> parts;
  for (const Argument& argument : arguments) {
    const size_t hole = pattern.find("{}");
    ensure(hole != std::string_view::npos, "a message has a place for each argument");
    parts.emplace_back(std::string(pattern.substr(0, hole)));
    pattern.remove_prefix(hole + 2);

    if (const auto* text = std::get_if<std::string>(&argument)) {
      parts.emplace_back(*text);
    } else if (const auto* dim = std::get_if<Dim>(&argument)) {
      parts.emplace_back(*dim);
    } else {
      const Shape& shape = std::get<Shape>(argument);
      parts.emplace_back("[");
      for (const Dim& extent : shape) {
        if (&extent != shape.data()) parts.emplace_back(", ");
        parts.emplace_back(extent);
      }
      parts.emplace_back("]");
    }
  }
  parts.emplace_back(std::string(pattern));
  parts_ = std::make_shared<const std::vector<Part>>(std::move(parts));
}

Message::Message(const char* text) : Message(text, {}) {}

Message& Message::operator+=(const Message& more) {
  std::vector<Part> joined = parts();
  joined.insert(joined.end(), more.parts().begin(), more.parts().end());
  parts_ = std::make_shared<const std::vector<Part>>(std::move(joined));
  return *this;
}

std::string to_string(const Message& message) {
  std::string text;
  for (const Message::Part& part : message.parts()) {
    const Dim* dim = std::get_if<Dim>(&part);
    text += dim ? to_string(*dim) : std::get<std::string>(part);
  }
  return text;
}

}  // namespace fluorite
