#include "front_end.h"

namespace fluorite {
namespace {

TEST(Refusal, ListsEveryUnsupportedOperator) {
  EXPECT_THAT(
      refusal({R"((float[2] x) => (float[] y) {
                [first] a = Frobnicate(x)
                b = Frobnicate(a)
                c = Relu(b)
                y = com.example.Relu(c)
              })"}),
      Mentions("Frobnicate (2 nodes, such as 'first')", "com.example.Relu (1 node, '#3 -> y')"));
}

TEST(Refusal, NamesTheNodeTheCauseAndTheRemedy) {
  EXPECT_EQ(refusal({.graph = R"((float[N, 8, 64] x) => (float[] y) <int64[2] twice = {2, 2}> {
                       ["/decoder/repeat"] y = Tile(x, twice)
                     })",
                     .opset = 13}),
            "node '/decoder/repeat' (Tile, opset 13)\n"
            "  cause:  'repeats' has 2 entries\n"
            "  remedy: give it 3, to fit the node's other inputs");
}

TEST(Refusal, OfOpsetsOutOfRange) {
  const std::string graph = "(float[2] x) => (float[] y) { y = Add(x, x) }";
  EXPECT_THAT(refusal({.graph = graph, .opset = 6}), Mentions("only opsets 7 to"));
  EXPECT_THAT(refusal({.graph = graph, .opset = 999}), Mentions("only opsets 7 to"));
  EXPECT_THAT(refusal({.graph = "(float[2] x) => (float[] y) { y = Gelu(x) }", .opset = 13}),
              Mentions("does not exist in that opset"));
}

TEST(Refusal, OfInputsWithoutAUsableType) {
  const auto refusal_of = [](const std::string& type) {
    return refusal({"(" + type + " x) => (float[] y) { y = Identity(x) }"});
  };
  EXPECT_THAT(refusal_of("float[]"), Mentions("input 'x'", "rank"));
  EXPECT_THAT(refusal_of("string[2]"), Mentions("input 'x'", "STRING"));
  EXPECT_THAT(refusal_of("seq(float[2])"), Mentions("input 'x'", "not a dense tensor"));
  EXPECT_THAT(refusal_of("float[65536, 65536]"), Mentions("input 'x'", "2^31"));
}

TEST(Refusal, OfMalformedNodes) {
  struct Case {
    std::string node, cause;
  };
  const Case cases[] = {
      {"y = Add(x)", "input size 1"},
      {"y = Add(x, nowhere)", "'nowhere'"},
      {"y = Add(x, y)", "earlier node"},
      {"x = Relu(image)", "defined twice"},
      {R"(y = Sum(x, ""))", "left out"},
      {"y = Add(x, pair)", "one element type"},
      {"y = Sigmoid(pair)", "int64[2]"},
      {"y = Add(x, image)", "do not broadcast"},
      {"y = Relu <alpha = 1.0> (x)", "alpha"},
      {R"(y = Flatten <axis = "one"> (x))", "axis"},
      {"y = Cast <to = 8> (x)", "STRING"},
      {"y = Cast <to = 1000> (x)", "1000"},
      {"y = Mod(x, x)", "fmod"},
      {R"(y = Gelu <approximate = "fast"> (x))", "'fast'"},
      {"y = Clip(x, x)", "scalar"},
      {"y = PRelu(x, image)", "does not broadcast"},
      {"y = Transpose <perm = [0, 0]> (x)", "twice"},
      {"y = Transpose <perm = [0]> (x)", "'perm' has 1"},
      {"y = Concat <axis = 2> (x, x)", "axis 2"},
      {"y = Concat <axis = 1> (x, image)", "'image' has the shape"},
      {"y = Reshape(x, pair)", "do not fit"},
      {"y = Reshape(x, rests)", "more than one -1"},
      {"y = Reshape(x, huge)", "64 bits"},
      {"y = Squeeze(x, zero)", "is not 1"},
      {"y = Unsqueeze(x, axis)", "decides a rank or an axis"},
      {"y = Expand(x, many)", "not known at compile time"},
      {"y = Gather(x, pair)", "index 4"},
      {"y = Slice(x, zero, zero, zero, zero)", "step is 0"},
      {"y, z = Split(x, pair)", "do not add up"},
      {"y = Tile(x, rests)", "'repeats' is [-1, -1]"},
      {"y = Pad(x, pair)", "'pads' has 2"},
      {"y = ConstantOfShape(huge)", "2^31"},
      {"y = Range(zero, zero, zero)", "'delta' is 0"},
      {"y = DepthToSpace <blocksize = 2> (image)", "not a multiple of 4"},
      {"y = SpaceToDepth <blocksize = 0> (image)", "'blocksize' is 0"},
      {"y = Dropout(x, real, flag)", "training mode"},
      {"y, m, v = BatchNormalization(x, x, x, x, x)", "training mode"},
      {"y = BatchNormalization(x, x, x, x, x)", "where [3] is needed"},
      {"y = ConvTranspose(x, x)", "at least 3"},
      {"y = ConvTranspose <group = 0> (image, image)", "'group' is 0"},
      {"y = ConvTranspose <strides = [1, 0]> (image, image)", "'strides' is [1, 0]"},
      {"y = ConvTranspose <output_padding = [0, 1]> (image, image)", "output_padding"},
      {"y = ConvTranspose <kernel_shape = [3, 3]> (image, image)", "[2, 2, 3, 3]"},
      {"y = ConvTranspose <pads = [4, 0, 4, 0]> (image, image)", "output extent of -1"},
      {R"(y = ConvTranspose <auto_pad = "VALID", pads = [0, 1, 0, 0]> (image, image))", "both"},
  };
  const std::string header = R"(
      (float[2, 3] x, float[2, 2, 4, 4] image, int64[1] axis, int64[N] many, float real, bool flag)
          => (float[] y)
      <int64[1] zero = {0}, int64[2] pair = {1, 4}, int64[2] rests = {-1, -1},
       int64[2] huge = {4611686018427387904, 4}>)";
  for (const Case& bad : cases) {
    EXPECT_THAT(refusal({header + "{ [culprit] " + bad.node + " }"}),
                Mentions("node 'culprit'", bad.cause, "remedy: "))
        << bad.node;
  }
}

}  // namespace
}  // namespace fluorite
