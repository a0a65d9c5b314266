// What `fluorite compile` writes, and what it leaves when it refuses.
#include <gmock/gmock.h>

#include <map>
#include <nlohmann/json.hpp>
#include <regex>

#include "support/compiler.h"
#include "support/model_builder.h"

namespace fluorite::test {
namespace {

using testing::AllOf;
using testing::Each;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Key;
using testing::UnorderedElementsAre;

const std::string kVoice = model_text(R"(
    voice (float[N, 1, L] x) => (float[N, 1, ?] y) <float[1, 1, 3] w = {1, 10, 100}> {
      y = ConvTranspose <strides = [2]> (x, w)
    })");

const std::string kMirror = model_text(R"(
    mirror (float[H, W] x) => (float[W, H] y) { y = Transpose (x) })");

const std::string kUnsupported = R"(
    <ir_version: 10, opset_import: ["" : 20, "example" : 1]>
    voice (float[N, 3, 3] x) => (float[N] y) {
      a = example.Enchant (x)
      b = Relu (a)
      c = example.Bewitch (b)
      y = StringNormalizer (c)
    })";

Path compiled(std::string_view model, const std::string& target = "host",
              const std::string& name = "voice") {
  const Path folder = temporary_folder() / "out";
  output_of(compile_into(folder, model, {"--target", target, "--name", name}));
  return folder;
}

// Everything below the folder, by relative path.
std::map<std::string, std::string> contents(const Path& folder) {
  std::map<std::string, std::string> files;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(folder)) {
    files[entry.path().lexically_relative(folder)] = entry.is_directory() ? "" : read_file(entry);
  }
  return files;
}

// The first group of each match in what readelf prints.
std::vector<std::string> readelf(const std::string& option, const Path& file,
                                 const std::string& pattern) {
  const std::string text = output_of(run_program({FLUORITE_READELF, "--wide", option, file}));
  const std::regex regex(pattern);
  return {std::sregex_token_iterator(text.begin(), text.end(), regex, 1), {}};
}

TEST(OutputFolder, HasAManifestOfItsFiles) {
  const std::map<std::string, std::string> files = contents(compiled(kVoice));
  EXPECT_THAT(files, testing::IsSupersetOf({Key("libvoice.so"), Key("libvoice.a"), Key("voice.h"),
                                            Key("voice.weights"), Key("fluorite.json")}));
  const auto manifest = nlohmann::json::parse(files.at("fluorite.json"));
  EXPECT_EQ(manifest.at("format"), 1);
  EXPECT_EQ(manifest.at("name"), "voice");
  EXPECT_EQ(manifest.at("library"), "libvoice.so");
  EXPECT_EQ(manifest.at("weights"), "voice.weights");
}

TEST(OutputFolder, SharedLibraryNeedsOnlyLibcAndExportsOnlyItsEntries) {
  for (const std::string target : {"host", "cuda"}) {
    SCOPED_TRACE(target);
    const Path library = compiled(kVoice, target) / "libvoice.so";
    // Before glibc 2.34, parts of libc are libraries of their own.
    EXPECT_THAT(
        readelf("--dynamic", library, R"(NEEDED.*\[(.*)\])"),
        AllOf(testing::Contains("libc.so.6"),
              Each(testing::MatchesRegex(R"((lib(c|m|dl|pthread)|ld-linux.*)\.so\.[0-9]+)"))));
    // A defined symbol has a section number where an imported one has UND.
    EXPECT_THAT(readelf("--dyn-syms", library, R"((?:GLOBAL|WEAK|UNIQUE) +\w+ +\d+ (\S+))"),
                UnorderedElementsAre("voice_program", "fluorite_program_entry"));
  }
}

TEST(OutputFolder, TwoArchivesLinkIntoOneCProgram) {
  const Path voice = compiled(kVoice), mirror = compiled(kMirror, "host", "mirror");
  const Path program = temporary_folder() / "caller";
  output_of(run_program({FLUORITE_C_COMPILER, "-std=c11", "-Wall", "-Wextra", "-Werror",
                         FLUORITE_C_CALLER, "-I", voice, "-I", mirror, voice / "libvoice.a",
                         mirror / "libmirror.a", "-pthread", "-lm", "-o", program}));
  EXPECT_EQ(output_of(run_program({program, voice / "voice.weights", mirror / "mirror.weights"})),
            "voice: 1 10 102 20 203 30 300\n"
            "mirror: 1 4 2 5 3 6\n");
}

TEST(OutputFolder, RefusalListsEveryUnsupportedOperatorAndWritesNothing) {
  const Path parent = temporary_folder();
  const Outcome outcome = compile_into(parent / "out", kUnsupported);
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.err,
              AllOf(testing::StartsWith("error: "), HasSubstr("Enchant"), HasSubstr("Bewitch"),
                    HasSubstr("StringNormalizer"), Not(HasSubstr("Relu"))));
  EXPECT_THAT(contents(parent), IsEmpty());
}

TEST(OutputFolder, RefusalKeepsAnEarlierOutput) {
  const Path folder = compiled(kVoice);
  const std::map<std::string, std::string> before = contents(folder.parent_path());
  EXPECT_EQ(compile_into(folder, kUnsupported).status, 1);
  EXPECT_TRUE(contents(folder.parent_path()) == before);
}

}  // namespace
}  // namespace fluorite::test
