// The contract of a call, on a model that the compiler made.
#include "support/fixtures.h"
#include "support/matchers.h"
#include "support/model.h"
#include "support/model_builder.h"

namespace fluorite::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;

const std::string kModel = model_text(R"(
    upsample (float[N, 1, L] signal, float[N, M] extra) => (float[N, ?] y)
        <float[1, 1, 3] w = {1, 10, 100}> {
      [stretch] long = ConvTranspose <strides = [2], pads = [2, 1]> (signal, w)
      flat = Flatten (long)
      y = Concat <axis = 1> (flat, extra)
    })");

const Tensors kInputs = {{"signal", Tensor(kFloat32, {1, 1, 3}, {1, 2, 3})},
                         {"extra", Tensor(kFloat32, {1, 2}, {-1, -2})}};
const Tensor kOutput(kFloat32, {1, 6}, {102, 20, 203, 30, -1, -2});

auto ExplainsWith(const std::string& subject, const std::string& detail) {
  return AllOf(HasSubstr(subject), HasSubstr(detail), HasSubstr("cause:"), HasSubstr("remedy:"));
}

using CApi = TargetTest;
FLUORITE_RUN_ON(CApi, host_and_cuda());

TEST_P(CApi, RefusesBadInputsAndStaysUsable) {
  Model model(kModel, target());
  const auto refusal_of = [&](const std::string& name, Tensor replacement) {
    EXPECT_THAT(model(kInputs), BitEquals(kOutput));
    Tensors inputs = kInputs;
    inputs.at(name) = std::move(replacement);
    return model.refusal(inputs);
  };

  EXPECT_THAT(refusal_of("extra", Tensor(kInt64, {1, 2})), ExplainsWith("'extra'", "int64"));
  EXPECT_THAT(refusal_of("signal", Tensor(kFloat32, {1, 3})), ExplainsWith("'signal'", "2"));
  EXPECT_THAT(refusal_of("signal", Tensor(kFloat32, {1, 47, 3})), ExplainsWith("'signal'", "47"));
  EXPECT_THAT(refusal_of("extra", Tensor(kFloat32, {53, 2})), ExplainsWith("'extra'", "53"));
  // The pads crop this output to nothing.
  EXPECT_THAT(refusal_of("signal", Tensor(kFloat32, {1, 1, 1})),
              ExplainsWith("'stretch'", "ConvTranspose"));
  EXPECT_THAT(model(kInputs), BitEquals(kOutput));
}

TEST_P(CApi, RefusesAnOutputOfTheWrongShape) {
  Model model(kModel, target());
  ASSERT_THAT(model(kInputs), BitEquals(kOutput));
  Tensors longer = kInputs;
  longer.at("extra") = Tensor(kFloat32, {1, 55});
  EXPECT_THAT(model.refusal(longer), ExplainsWith("'y'", "59"));
}

TEST_P(CApi, TakesHostTensors) {
  Model model(kModel, target(), {.host_tensors = true});
  EXPECT_THAT(model(kInputs), BitEquals(kOutput));
}

}  // namespace
}  // namespace fluorite::test
