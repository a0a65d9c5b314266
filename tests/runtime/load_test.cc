#include <unistd.h>

#include <filesystem>
#include <fstream>

#include "affine_plan.h"

namespace fluorite::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;

class Load : public LoadedPlan {
 protected:
  ~Load() override { std::filesystem::remove(path_); }

  fluorite_status* load_file(const std::string& contents) {
    std::ofstream(path_, std::ios::binary) << contents;
    return try_load({.weights_path = path_.c_str()});
  }

  const std::string path_ = testing::TempDir() + std::to_string(getpid()) + ".weights";
};

TEST_F(Load, DescribesTheModel) {
  const fluorite_description* description = fluorite_describe(fluorite_runtime_program());
  EXPECT_STREQ(description->name, "affine");
  EXPECT_STREQ(description->outputs[1].name, "z");
}

TEST_F(Load, NeedsTheFileOnlyWhileLoading) {
  std::ofstream(path_, std::ios::binary) << weights_file();
  Caller caller(load({.weights_path = path_.c_str()}));
  std::filesystem::resize_file(path_, 0);
  ASSERT_EQ(message_of(caller.run()), "");
  EXPECT_EQ(caller.y(), caller.expected_y());
}

TEST_F(Load, NamesAMissingFile) {
  EXPECT_THAT(message_of(try_load({.weights_path = path_.c_str()})),
              AllOf(HasSubstr(path_), HasSubstr("No such file")));
}

TEST_F(Load, NamesATruncatedFile) {
  for (const size_t bytes :
       {0UL, 7UL, sizeof(fluorite_weights_header), weights_file().size() - 1}) {
    EXPECT_THAT(message_of(load_file(weights_file().substr(0, bytes))),
                AllOf(HasSubstr(path_), HasSubstr("truncated")));
  }
}

TEST_F(Load, NamesAFileFromAnotherBuild) {
  std::string weights = weights_file();
  weights[offsetof(fluorite_weights_header, fingerprint)] ^= 1;
  EXPECT_THAT(message_of(load_file(weights)), HasSubstr("another build"));
  EXPECT_EQ(code_of(load_file(weights)), FLUORITE_INVALID_WEIGHTS);
}

TEST_F(Load, NamesAFileOfAnotherKind) {
  EXPECT_THAT(message_of(load_file(std::string(100, 'x'))), HasSubstr("not a Fluorite weights"));
}

TEST_F(Load, RefusesWrongOptions) {
  EXPECT_THAT(message_of(try_load({.threads = -1})), HasSubstr("'threads'"));
  EXPECT_THAT(message_of(try_load({.allocator = {.release = [](void*, void*) {}}})),
              HasSubstr("'allocator'"));
  fluorite_model* model = nullptr;
  EXPECT_THAT(message_of(fluorite_model_load(fluorite_runtime_program(), nullptr, &model)),
              HasSubstr("'weights_path'"));
  EXPECT_EQ(model, nullptr);
}

TEST_F(Load, RefusesNullHandles) {
  EXPECT_EQ(code_of(fluorite_model_load(nullptr, nullptr, nullptr)), FLUORITE_INVALID_ARGUMENT);
  EXPECT_EQ(code_of(fluorite_context_create(nullptr, nullptr)), FLUORITE_INVALID_ARGUMENT);
  EXPECT_EQ(code_of(fluorite_context_create(load(), nullptr)), FLUORITE_INVALID_ARGUMENT);
  EXPECT_EQ(code_of(fluorite_run(nullptr, nullptr, 0, nullptr, 0, nullptr)),
            FLUORITE_INVALID_ARGUMENT);
}

TEST_F(Load, ReadsOnlyTheOptionsThatAnOlderHeaderHas) {
  const std::string weights = weights_file();
  const fluorite_model_options options = {
      .weights = weights.data(), .weights_bytes = weights.size(), .threads = -1};
  fluorite_model* model = nullptr;
  EXPECT_EQ(message_of(fluorite_runtime_program()->model_load(
                &options, offsetof(fluorite_model_options, threads), &model)),
            "");
  fluorite_model_free(model);
}

}  // namespace
}  // namespace fluorite::test
