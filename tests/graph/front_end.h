#pragma once

#include <gmock/gmock.h>

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "graph/shapes.h"

namespace fluorite {

// A model's graph in ONNX's text syntax, without its name.
struct Text {
  std::string graph;
  int opset = 20;
  std::vector<DimRange> ranges;
};

Graph infer(const Text& text);

// "float32[N, 2*H]", of the first output.
std::string result_type(const Text& text);

std::vector<std::string> guards(const Text& text);

// The message of the Error that `action` throws, or that any pass of the front end does.
std::string error_of(const std::function<void()>& action);
std::string refusal(const Text& text);

template <typename... Phrases>
auto Mentions(Phrases... phrases) {
  return testing::AllOf(testing::HasSubstr(phrases)...);
}

}  // namespace fluorite
