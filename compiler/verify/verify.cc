#include "compiler/verify/verify.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "compiler/verify/compare.h"
#include "compiler/verify/prefix.h"
#include "compiler/verify/trials.h"
#include "ir/error.h"
#include "loader/error.h"

namespace fluorite {
namespace {

loader::Model build(const Plan& plan) {
  const TemporaryFolder folder;
  emit(plan, {.folder = folder / "built", .name = "verified"});
  return loader::Model(folder / "built");
}

Options plain(Options options) {
  for (const std::string_view pass : {kAllRules, kFusion, kFastSchedules})
    options.disabled.emplace(pass);
  options.tuning.clear();
  options.scheduler.clear();
  return options;
}

std::vector<loader::Tensor> outputs_of(const loader::Model& model, const Feeds& feeds) {
  loader::Context context(model);
  std::vector<loader::Tensor> copies;
  for (const DLTensor& output : context.run(views_of(feeds))) {
    copies.push_back(loader::Tensor::copy_of(output));
  }
  return copies;
}

struct Builds {
  Plan reference_plan;
  loader::Model reference, optimized;

  Builds(const OnnxGraph& model, const Options& options)
      : reference_plan(plan(model, plain(options))),
        reference(build(reference_plan)),
        optimized(build(plan(model, options))) {}

  // Throws if the plain build refuses the inputs.
  std::optional<std::string> disagreement(const Feeds& feeds,
                                          std::optional<double> tolerance) const {
    const std::vector<loader::Tensor> expected = outputs_of(reference, feeds);
    try {
      const std::vector<loader::Tensor> actual = outputs_of(optimized, feeds);
      for (size_t k = 0; k < expected.size(); ++k) {
        if (const auto text = difference(actual[k], expected[k], tolerance)) {
          return fmt::format("'{}' {}", reference.outputs()[k].name, *text);
        }
      }
    } catch (const loader::Error& error) {
      return fmt::format("the run fails: {}", error.what());
    }
    return std::nullopt;
  }
};

// Bisects for a node such that the builds agree on the model before it, and not with it. To make
// every value an output instead would undo the very fusions and rewrites that are in question.
Error blame(const OnnxGraph& model, const Options& options, const Feeds& feeds,
            std::optional<double> tolerance, std::string disagreement) {
  size_t agree = 0, disagree = model.nodes.size();
  while (disagree - agree > 1) {
    const size_t count = (agree + disagree) / 2;
    const OnnxGraph prefix = prefix_of(model, count);
    const auto found = prefix.outputs.empty()
                           ? std::nullopt
                           : Builds(prefix, options).disagreement(feeds, tolerance);
    (found ? disagree : agree) = count;
    disagreement = found.value_or(disagreement);
  }
  return {model.nodes.empty() ? "the model" : describe(model.nodes[agree]),
          {.cause = "the optimized build first differs from the plain one here: " + disagreement,
           .remedy = "if that is only rounding, raise --tolerance. Otherwise find the rule or pass "
                     "with --disable, and please report it"}};
}

std::string shapes_text(const loader::Model& model, const Feeds& feeds) {
  std::vector<std::string> parts;
  for (size_t k = 0; k < feeds.size(); ++k) {
    if (const auto& feed = feeds[k])
      parts.push_back(fmt::format("{} {}", model.inputs()[k].name, feed->shape));
  }
  return parts.empty() ? "no inputs" : fmt::to_string(fmt::join(parts, ", "));
}

}  // namespace

void verify(const Options& options, const VerifyOptions& how) {
  const OnnxGraph model = import_onnx(options.model);
  const Builds builds(model, options);
  const Feeds given = read_feeds(builds.reference, how.inputs);
  for (const Feeds& feeds :
       make_trials(builds.reference_plan.scheduled.program, builds.reference, given)) {
    const std::optional<std::string> disagreement = builds.disagreement(feeds, how.tolerance);
    fmt::println("{}: {}", shapes_text(builds.reference, feeds),
                 disagreement ? "the builds differ" : "the builds agree");
    std::fflush(stdout);
    if (disagreement) throw blame(model, options, feeds, how.tolerance, *disagreement);
  }
}

}  // namespace fluorite
