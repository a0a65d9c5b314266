#include "matchers.h"

namespace fluorite {
namespace {

TEST(Driver, OutputsKeepTheirNames) {
  EXPECT_THAT(R"(
      before (float[N] x) => (float[N] y, float[N] again, float[N] same, float[N] y) {
        a = Relu(x)
        b = Identity(a)
        y = Identity(b)
        again = Identity(b)
        c = Identity(x)
        same = Identity(c)
      })",
              RewritesTo("identity", R"(
      after (float[N] x) => (float[N] y, float[N] again, float[N] same, float[N] y) {
        y = Relu(x)
        again = Identity(y)
        same = Identity(x)
      })"));
}

TEST(Driver, KeepsTheGuardsOfRemovedNodesAndRecordsThem) {
  const Rewritten result = rewrite_with("dead_code", read_graph(R"(
      model (float[N] x, float[M] z) => (float[N] y) {
        [sum] a = Add(x, z)
        [rectify] b = Relu(a)
        y = Neg(x)
      })"));
  EXPECT_EQ(result.graph.nodes.size(), 1);
  ASSERT_EQ(result.graph.guards.size(), 1);
  EXPECT_THAT(result.graph.guards[0].subject, testing::HasSubstr("'sum'"));
  ASSERT_EQ(result.firings.size(), 1);
  EXPECT_EQ(result.firings[0].rule, "dead_code");
  EXPECT_THAT(result.firings[0].nodes,
              testing::ElementsAre(Origin{1, "rectify", "Relu"}, Origin{0, "sum", "Add"}));
}

TEST(Driver, TracesRefusals) {
  std::vector<std::string> lines;
  rewrite(read_graph("model (float[N] x) => (float[N] y, bool[N] m) { [drop] y, m = Dropout(x) }"),
          {.trace = [&](const std::string& line) { lines.push_back(line); }});
  EXPECT_THAT(lines, testing::ElementsAre(
                         "identity on node 'drop' (Dropout, opset 20) refused: its mask is used"));
}

TEST(Driver, DisablesEveryOptionalRuleAtOnce) {
  const Graph graph =
      read_graph("model (float[N] x) => (float[N] y) { a = Neg(x) y = Identity(x) }");
  EXPECT_THAT(rewrite(graph, {.disabled = {"rewrite"}}).firings, testing::IsEmpty());
}

}  // namespace
}  // namespace fluorite
