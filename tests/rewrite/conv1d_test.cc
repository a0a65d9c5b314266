#include <fmt/format.h>

#include "matchers.h"

namespace fluorite {
namespace {

TEST(Conv1d, KeepsBiasGroupAndOtherUsersOfTheWeight) {
  EXPECT_THAT(R"(
      before (float[N, 2, L] x, float[2] b) => (float[] y, float[] other)
          <float[2, 1, 1, 2] w = {1, 2, 3, 4}, int64[1] axes = {-2}> {
        lifted = Unsqueeze(x, axes)
        c = Conv <group = 2, pads = [0, 1, 0, 2], strides = [1, 2], dilations = [1, 3], kernel_shape = [1, 2]> (lifted, w, b)
        y = Squeeze(c, axes)
        other = Neg(w)
      })",
              RewritesTo("conv1d", R"(
      after (float[N, 2, L] x, float[2] b) => (float[] y, float[] other)
          <float[2, 1, 1, 2] w = {1, 2, 3, 4}, float[2, 1, 2] flat = {1, 2, 3, 4}> {
        y = Conv <group = 2, pads = [1, 2], strides = [2], dilations = [3], kernel_shape = [2]> (x, flat, b)
        other = Neg(w)
      })"));
}

TEST(Conv1d, TakesPaddlesSpellingOfATransposedOne) {
  EXPECT_THAT(R"(
      before (float[N, 1, L] x) => (float[] y)
          <float[1, 2, 2] w = {1, 2, 3, 4}, float[2] b = {5, 6}, int64[4] shape = {1, 2, 1, 1}> {
        lifted = Unsqueeze <axes = [3]> (x)
        weight = Unsqueeze <axes = [3]> (w)
        same = Identity(lifted)
        c = ConvTranspose <strides = [2, 1], output_padding = [1, 0], pads = [1, 0, 0, 0]> (same, weight)
        bias = Reshape(b, shape)
        sum = Add(c, bias)
        again = Identity(sum)
        y = Squeeze <axes = [-1]> (again)
      })",
              RewritesTo("rewrite", R"(
      after (float[N, 1, L] x) => (float[] y) <float[1, 2, 2] w = {1, 2, 3, 4}, float[2] b = {5, 6}> {
        y = ConvTranspose <strides = [2], output_padding = [1], pads = [1, 0]> (x, w, b)
      })",
                         {.opset = 11}));
}

struct Spelling {
  std::string inputs, outputs, attributes, weight = "w", squeeze = "<axes = [2]>";

  std::string text() const {
    return fmt::format(R"(
        model (float[1, 1, 5] x {}) => (float[] y {})
            <float[1, 1, 1, 2] w = {{1, 2}}, float[1, 1, 2, 1] tall = {{1, 2}}> {{
          lifted = Unsqueeze <axes = [2]> (x)
          c = Conv {} (lifted, {})
          y = Squeeze {} (c)
        }})",
                       inputs, outputs, attributes, weight, squeeze);
  }
};

TEST(Conv1d, ARefusalLeavesTheGraphUntouched) {
  constexpr Setting kOld{.opset = 11};
  EXPECT_THAT(Spelling{.attributes = "<auto_pad = \"SAME_LOWER\">"}.text(), RewritesTo("conv1d", R"(
      after (float[1, 1, 5] x) => (float[] y) <float[1, 1, 2] w = {1, 2}> {
        y = Conv <auto_pad = "SAME_LOWER"> (x, w)
      })",
                                                                                       kOld));
  for (const Spelling& miss : std::vector<Spelling>{
           {.attributes = "<pads = [1, 0, 0, 0], strides = [2, 1]>"},
           {.attributes = "<pads = [1, 0, 0, 0]>", .weight = "tall"},
           {.attributes = "<dilations = [2, 1]>"},
           {.squeeze = ""},
           {.squeeze = "<axes = [1]>"},
           {.squeeze = "<axes = [2, 0]>"},
           {.inputs = ", float[1, 1, 1, 2] w"},
           {.outputs = ", float[] c"},
           {.outputs = ", float[] lifted"},
       }) {
    EXPECT_THAT(miss.text(), UnchangedBy("conv1d", kOld));
  }
}

TEST(Conv1d, FiresOnceALaterUseIsGone) {
  EXPECT_THAT(R"(
      before (float[N, 1, L] x) => (float[] y) <float[1, 1, 1, 1] w = {2}, int64[1] axes = {2}> {
        lifted = Unsqueeze(x, axes)
        c = Conv(lifted, w)
        y = Squeeze(c, axes)
        dead = Exp(lifted)
      })",
              RewritesTo("conv1d dead_code", R"(
      after (float[N, 1, L] x) => (float[] y) <float[1, 1, 1] w = {2}> { y = Conv(x, w) })"));
}

}  // namespace
}  // namespace fluorite
