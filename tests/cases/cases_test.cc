#include <algorithm>
#include <cstdlib>
#include <nlohmann/json.hpp>

#include "support/compiler.h"
#include "support/fixtures.h"
#include "support/matchers.h"
#include "support/model.h"

namespace fluorite::test {
namespace {

using nlohmann::json;

Path cases_folder() {
  const char* moved = std::getenv("FLUORITE_TEST_CASES");
  return moved ? moved : FLUORITE_CASES;
}

struct Case {
  std::string name;

  std::string model() const { return read_file(cases_folder() / (name + ".onnxtxt")); }
  json expectations() const { return json::parse(read_file(cases_folder() / (name + ".json"))); }
};

std::vector<Case> all_cases() {
  std::vector<Case> cases;
  for (const auto& entry : std::filesystem::directory_iterator(cases_folder())) {
    const Path& file = entry.path();
    if (file.extension() == ".onnxtxt") cases.push_back({file.stem()});
  }
  std::ranges::sort(cases, {}, &Case::name);
  return cases;
}

Tensor parse_tensor(const json& description) {
  Tensor tensor(element_type(description.at("dtype").get<std::string>()),
                description.at("shape").get<Shape>());
  for (int64_t offset = 0; offset < tensor.size(); ++offset) {
    const json& value = description.at("data").at(offset);
    if (value.is_string()) {
      tensor.set(offset, std::stod(value.get<std::string>()));
    } else if (value.is_number_float()) {
      tensor.set(offset, value.get<double>());
    } else if (value.is_boolean()) {
      tensor.set(offset, value.get<bool>());
    } else {
      tensor.set(offset, value.get<int64_t>());
    }
  }
  return tensor;
}

Tensors parse_tensors(const json& descriptions) {
  Tensors tensors;
  for (const auto& [name, tensor] : descriptions.items())
    tensors.emplace(name, parse_tensor(tensor));
  return tensors;
}

void expect_explained(const std::string& message, const json& refusal) {
  SCOPED_TRACE(refusal.at("why").get<std::string>());
  EXPECT_THAT(message, testing::HasSubstr("cause:"));
  if (const json& node = refusal.at("node"); !node.is_null()) {
    EXPECT_THAT(message, testing::HasSubstr("'" + node.get<std::string>() + "'"));
  }
}

void expect_run(Model& model, const json& run) {
  SCOPED_TRACE(run.at("inputs").dump());
  const Tensors inputs = parse_tensors(run.at("inputs"));
  if (run.contains("refuse")) return expect_explained(model.refusal(inputs), run.at("refuse"));

  const Tensors actual = model.run(inputs), expected = parse_tensors(run.at("outputs"));
  EXPECT_EQ(actual.size(), expected.size());
  for (const auto& [name, tensor] : expected) {
    EXPECT_THAT(actual.at(name), WithinEpsilons(0, tensor)) << name;
  }
}

using Cases = TargetCaseTest<Case>;
FLUORITE_RUN_CASES_ON(Cases, host_and_cuda(), all_cases());

TEST_P(Cases, Hold) {
  const json expectations = test_case().expectations();
  if (expectations.contains("refuse")) {
    const Outcome outcome = try_compile(test_case().model(), target());
    EXPECT_EQ(outcome.status, 1);
    return expect_explained(outcome.err, expectations.at("refuse"));
  }
  Model model(test_case().model(), target());
  for (const json& run : expectations.at("runs")) expect_run(model, run);
}

const Case kExportedGathers[] = {{"exported_dynamo_flatten_concat"},
                                 {"exported_paddle_flatten_concat"},
                                 {"exported_torchscript_view_concat"}};

class ExportedGathers : public Cases {};
FLUORITE_RUN_CASES_ON(ExportedGathers, host_and_cuda(), kExportedGathers);

TEST_P(ExportedGathers, AreOneKernel) {
  expect_one_kernel_and_no_intermediate(test_case().model(), target());
}

}  // namespace
}  // namespace fluorite::test
