#include "front_end.h"

#include "graph/lower.h"
#include "ir/error.h"
#include "support/files.h"
#include "support/model_builder.h"

namespace fluorite {

Graph infer(const Text& text) {
  const test::Path file = test::temporary_folder() / "model.onnxtxt";
  test::write_file(file, test::model_text("model " + text.graph, text.opset));
  return infer_shapes(import_onnx(file), text.ranges);
}

std::string result_type(const Text& text) {
  const Graph graph = infer(text);
  return to_string(graph.values[graph.outputs.front()].type);
}

std::vector<std::string> guards(const Text& text) {
  std::vector<std::string> conditions;
  for (const Guard& guard : infer(text).guards) conditions.push_back(to_string(guard.condition));
  return conditions;
}

std::string error_of(const std::function<void()>& action) {
  try {
    action();
  } catch (const Error& error) {
    return error.what();
  }
  return "(no error)";
}

std::string refusal(const Text& text) {
  return error_of([&] { lower_to_stages(infer(text)); });
}

}  // namespace fluorite
