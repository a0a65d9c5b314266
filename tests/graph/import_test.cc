#include <onnx/defs/parser.h>

#include "front_end.h"
#include "support/files.h"
#include "support/model_builder.h"

namespace fluorite {
namespace {

namespace fs = std::filesystem;

const std::string kText = test::model_text(R"(
    model (uint8[3] x, uint8[3] w) => (uint8[3] y) <uint8[3] w = {97, 98, 99}> {
      y = Add(x, w)
    })");

onnx::ModelProto parsed_model() {
  onnx::ModelProto model;
  EXPECT_TRUE(onnx::OnnxParser::Parse(model, kText.c_str()).IsOK());
  return model;
}

// With its weight at offset 2 of the file at `location`.
std::string external_model(const std::string& location) {
  onnx::ModelProto model = parsed_model();
  onnx::TensorProto& weight = *model.mutable_graph()->mutable_initializer(0);
  weight.clear_int32_data();
  weight.set_data_location(onnx::TensorProto::EXTERNAL);
  for (const auto& [key, value] : {std::pair{"location", location.c_str()}, {"offset", "2"}}) {
    onnx::StringStringEntryProto& entry = *weight.add_external_data();
    entry.set_key(key);
    entry.set_value(value);
  }
  return model.SerializeAsString();
}

class Import : public testing::Test {
 protected:
  fs::path save(const fs::path& name, std::string_view contents) const {
    fs::create_directories((folder_ / name).parent_path());
    test::write_file(folder_ / name, contents);
    return folder_ / name;
  }

  static std::string weight_of(const fs::path& model) {
    const Data data = import_onnx(model).inputs.at(1).default_value.value().data;
    return {reinterpret_cast<const char*>(data->data()), data->size()};
  }

  static std::string error_in(const fs::path& model) {
    return error_of([&] { import_onnx(model); });
  }

  const fs::path folder_ = test::temporary_folder();
};

TEST_F(Import, ReadsBinaryModels) {
  EXPECT_EQ(weight_of(save("m.onnx", parsed_model().SerializeAsString())), "abc");
}

TEST_F(Import, ReadsTextFromWindows) {
  std::string text = "\xEF\xBB\xBF";
  for (const char letter : kText) text += letter == '\n' ? "\r\n" : std::string(1, letter);
  EXPECT_EQ(weight_of(save("m.onnxtxt", text)), "abc");
}

TEST_F(Import, TakesInitializersOfIrVersion3AsConstants) {
  onnx::ModelProto model = parsed_model();
  model.set_ir_version(3);
  const OnnxGraph graph = import_onnx(save("m.onnx", model.SerializeAsString()));
  EXPECT_EQ(graph.inputs.size(), 1);
  EXPECT_EQ(graph.constants.size(), 1);
}

TEST_F(Import, SaysWhatAFileIsInstead) {
  EXPECT_THAT(error_in(folder_ / "m.onnx"), Mentions("m.onnx", "No such file"));
  EXPECT_THAT(error_in(folder_), Mentions("directory"));
  EXPECT_THAT(error_in(save("m.onnx", "")), Mentions("empty"));
  EXPECT_THAT(error_in(save("m.onnx", "version https://git-lfs.github.com/spec/v1\n")),
              Mentions("Git LFS"));
  EXPECT_THAT(error_in(save("m.onnx", "\n<!DOCTYPE html>")), Mentions("web page"));
  EXPECT_THAT(error_in(save("m.onnx", kText)), Mentions(".onnxtxt"));
  EXPECT_THAT(error_in(save("m.onnxtxt", kText.substr(0, kText.size() - 5))),
              Mentions("text syntax"));
}

TEST_F(Import, RefusesEveryTruncation) {
  const std::string whole = parsed_model().SerializeAsString();
  for (size_t length = 0; length < whole.size(); ++length) {
    EXPECT_THAT(error_in(save("m.onnx", whole.substr(0, length))), Mentions("download")) << length;
  }
}

TEST_F(Import, RefusesATensorWithTooFewElements) {
  onnx::ModelProto model = parsed_model();
  model.mutable_graph()->mutable_initializer(0)->mutable_int32_data()->RemoveLast();
  EXPECT_THAT(error_in(save("m.onnx", model.SerializeAsString())),
              Mentions("initializer 'w'", "holds 2 bytes"));
}

TEST_F(Import, ReadsExternalData) {
  const fs::path model = save("m.onnx", external_model("data/w.bin"));
  EXPECT_THAT(error_in(model), Mentions("'data/w.bin' is missing"));
  save("data/w.bin", "..xy");
  EXPECT_THAT(error_in(model), Mentions("truncated"));
  save("data/w.bin", "..xyz.");
  EXPECT_EQ(weight_of(model), "xyz");
}

TEST_F(Import, ConfinesExternalDataToTheModelsFolder) {
  const fs::path outside = save("w.bin", "..xyz");
  fs::create_directory(folder_ / "inner");
  fs::create_symlink(outside, folder_ / "inner/link.bin");
  for (const std::string location : {"../w.bin", outside.c_str(), "link.bin"}) {
    EXPECT_THAT(error_in(save("inner/m.onnx", external_model(location))), Mentions("outside"));
  }
}

TEST_F(Import, FollowsLinksIntoADownloadCache) {
  fs::create_directory(folder_ / "snapshot");
  fs::create_symlink(save("blobs/1", external_model("w.bin")), folder_ / "snapshot/m.onnx");
  fs::create_symlink(save("blobs/2", "..xyz"), folder_ / "snapshot/w.bin");
  EXPECT_EQ(weight_of(folder_ / "snapshot/m.onnx"), "xyz");
}

}  // namespace
}  // namespace fluorite
