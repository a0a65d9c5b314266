// NVIDIA's assembler is the judge of what the simulator cannot see: validity and register pressure.
#include <gmock/gmock.h>

#include <regex>

#include "convolution.h"
#include "gather.h"
#include "support/compiler.h"

namespace fluorite::test {
namespace {

void expect_no_spills(const Path& ptx, const std::string& architecture) {
  SCOPED_TRACE(ptx.filename().string() + " for " + architecture);
  const Outcome outcome = run_program({FLUORITE_PTXAS, "--verbose", "--gpu-name", architecture, ptx,
                                       "--output-file", Path(ptx).replace_extension("cubin")});
  ASSERT_EQ(outcome.status, 0) << outcome.err;

  const std::string report = outcome.out + outcome.err;
  const std::regex figure(R"(\d+ bytes (stack frame|spill stores|spill loads))");
  const std::vector<std::string> figures(
      std::sregex_token_iterator(report.begin(), report.end(), figure), {});
  EXPECT_THAT(figures, Not(testing::IsEmpty())) << report;
  EXPECT_THAT(figures, Each(testing::StartsWith("0 bytes"))) << report;
}

class Ptxas : public testing::Test {
 protected:
  void SetUp() override {
    if (!std::filesystem::exists(FLUORITE_PTXAS)) GTEST_SKIP() << "the build found no ptxas";
  }

  static void expect_accepted(const std::string& model) {
    const Path folder = temporary_folder() / "out";
    output_of(compile_into(folder, model, {"--target", "cuda", "--emit", "ptx"}));
    std::vector<Path> files(std::filesystem::directory_iterator(folder / "kernels"), {});
    std::erase_if(files, [](const Path& file) { return file.extension() != ".ptx"; });
    ASSERT_THAT(files, Not(testing::IsEmpty()));
    for (const Path& ptx : files) {
      for (const char* architecture : {"sm_75", "sm_80", "sm_86", "sm_89", "sm_90"}) {
        expect_no_spills(ptx, architecture);
      }
    }
  }

  static void expect_accepted(const Convolution& layer) {
    Random random;
    ModelBuilder model;
    const std::string x = model.input("x", layer.input_dims());
    const std::string sum = add_layer(model, layer, random_weights(layer, random), x);
    model.output(model.node("Relu", {sum}), layer.rank());
    expect_accepted(model.text());
  }
};

TEST_F(Ptxas, AcceptsAGather) {
  Gather gather;
  for (const char* channels : {"84", "126", "126", "16", "4", "?"}) {
    gather.branches.push_back({.dims = {"N", channels, "?", "?"}, .permutation = {0, 2, 3, 1}});
  }
  expect_accepted(gather_model(gather));
}

TEST_F(Ptxas, AcceptsAVocoderLayer) { expect_accepted(make_layer(128, 64, {16}, {8}, {4, 4})); }

TEST_F(Ptxas, AcceptsAnImageLayer) {
  expect_accepted(make_layer(128, 64, {4, 4}, {2, 2}, {1, 1, 1, 1}));
}

TEST_F(Ptxas, AcceptsALayerWithFewOutputs) {
  expect_accepted(make_layer(64, 3, {3, 3}, {2, 2}, {1, 1, 1, 1}, {.output_padding = {1, 1}}));
}

TEST_F(Ptxas, AcceptsADepthwiseLayer) {
  expect_accepted(make_layer(64, 64, {4, 4}, {2, 2}, {1, 1, 1, 1}, {.group = 64}));
}

TEST_F(Ptxas, AcceptsAVolumeLayer) {
  expect_accepted(make_layer(64, 32, {4, 4, 4}, {2, 2, 2}, {1, 1, 1, 1, 1, 1}));
}

}  // namespace
}  // namespace fluorite::test
