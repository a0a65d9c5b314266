#include "graph/lower.h"

#include <set>

#include "front_end.h"

namespace fluorite {
namespace {

using Role = Buffer::Role;

Program lower(const Text& text) { return lower_to_stages(infer(text)); }

const Stage& last_stage(const Program& program) { return program.kernels.back().stages.back(); }

TEST(Lower, ViewsShareTheirProducersBuffer) {
  const Program program =
      lower({"(float[N, 2, 3] x) => (float[] y) { a = Relu(x) b = Flatten(a) y = Identity(b) }"});
  ASSERT_EQ(program.kernels.size(), 1);
  EXPECT_EQ(program.buffers.size(), 2);
  EXPECT_EQ(last_stage(program).store.buffer, program.outputs[0].buffer);
  EXPECT_EQ(last_stage(program).origins.at(0).op_type, "Relu");
}

TEST(Lower, EachOutputHasABufferOfItsOwn) {
  const Program program = lower({R"(
      (float[N] x) => (float[] x, float[] c, float[] y, float[] again) <float[2] c = {1, 2}> {
        y = Relu(x)
        again = Identity(y)
      })"});
  std::set<BufferId> buffers;
  for (const Port& output : program.outputs) {
    EXPECT_EQ(program.buffers[output.buffer].role, Role::kOutput);
    buffers.insert(output.buffer);
  }
  EXPECT_EQ(buffers.size(), 4);
  EXPECT_EQ(program.kernels.size(), 4);
}

TEST(Lower, SmallConstantExpressionsAreFolded) {
  const Program program = lower({R"((float[N] x) => (float[] y) <float three = {3}> {
    nine = Mul(three, three)
    y = Add(x, nine)
  })"});
  ASSERT_EQ(program.kernels.size(), 1);
  EXPECT_EQ(last_stage(program).value->operands.at(1)->number, Number(9.0));
}

TEST(Lower, InputsKeepTheirDeclaredShapesAndDefaults) {
  const Program program =
      lower({R"((float[N, 1] a, float[M, 1] b) => (float[] y) <float[2, 1] b = {1, 2}> {
    y = Concat <axis = 1> (a, b)
  })"});
  const Port& port = program.inputs.at(1);
  EXPECT_EQ(to_string(port.shape), "[M, 1]");
  EXPECT_THAT(port.default_shape, testing::ElementsAre(2, 1));
  EXPECT_NE(program.buffers[port.buffer].data, nullptr);
}

TEST(Lower, MovementIsAffine) {
  for (const std::string node :
       {"Tile(x, four)", "Pad(x, four, \"\", two)", "Gather <axis = 2> (x, two)",
        "Slice(x, two, two)", "DepthToSpace <blocksize = 2> (x)",
        "SpaceToDepth <blocksize = 3> (x)"}) {
    const Program program = lower({R"((float[N, C, H, W] x) => (float[] y)
        <int64[4] four = {1, 2, 3, 4}, int64[2] two = {1, 3}> { y = )" +
                                   node + " }"});
    const Stage& stage = last_stage(program);
    const Scalar load = stage.loads().at(0);
    EXPECT_TRUE(load->operands.empty()) << node;
    for (size_t axis = 0; axis < stage.extents.size(); ++axis) {
      EXPECT_TRUE(stride_along(load->access->address(), axis)) << node;
      EXPECT_TRUE(stride_along(stage.store.address(), axis)) << node;
    }
  }
}

TEST(Lower, HalfPrecisionConvTransposeSumsInFloat32) {
  const Program program = lower({R"((float16[N, 6, I] x, float16[6, 5, K] w) => (float16[] y) {
    y = ConvTranspose <group = 2, strides = [4], pads = [1, 0]> (x, w)
  })"});
  const Stage& stage = last_stage(program);
  ASSERT_EQ(stage.kind(), StageKind::kContract);
  EXPECT_EQ(to_string(stage.all_extents()), "[N, 2, 5, 4*I + K - 5, 3, I, K]");
  EXPECT_EQ(stage.reduction->windows.at(0).pad, 1);
  for (const Scalar& factor : stage.reduction->factors) EXPECT_EQ(factor.type(), kFloat32);
  EXPECT_EQ(stage.value.type(), kFloat16);
}

}  // namespace
}  // namespace fluorite
