#include "support/model.h"

#include <algorithm>
#include <span>
#include <stdexcept>

#include "loader/error.h"
#include "loader/model.h"
#include "support/arguments.h"
#include "support/compiler.h"
#include "support/cuda_driver.h"
#include "support/matchers.h"

namespace fluorite::test {
namespace {

loader::Model load(const Path& folder, Target target, ModelOptions options) {
  if (target == Target::kCuda) CudaDriver::get();
  return loader::Model(folder, {.threads = options.threads});
}

std::vector<Placement> placements_for(Target target, ModelOptions options) {
  if (target == Target::kCuda && !options.host_tensors) return {Placement::kOnDevice};
  return {Placement::kBeforeGuardPage, Placement::kAfterGuardPage};
}

}  // namespace

struct Model::State {
  State(const Path& folder, Target target, ModelOptions options)
      : placements(placements_for(target, options)), model(load(folder, target, options)) {}

  Arguments place_inputs(const Tensors& tensors, Placement placement) const {
    Arguments arguments(placement);
    size_t used = 0;
    for (const fluorite_tensor_info& info : model.inputs()) {
      if (const auto given = tensors.find(info.name); given != tensors.end()) {
        arguments.add_input(given->second);
        ++used;
      } else {
        arguments.add_blank();
      }
    }
    if (used != tensors.size()) throw std::invalid_argument("the model has no input of that name");
    return arguments;
  }

  // Blank until a run has been prepared.
  Arguments place_outputs(Placement placement) const {
    Arguments arguments(placement);
    for (size_t i = 0; i < outputs.size(); ++i) {
      if (output_shapes.empty()) {
        arguments.add_blank();
      } else {
        arguments.add_output(element_type(outputs[i].type), output_shapes[i]);
      }
    }
    return arguments;
  }

  void prepare(Arguments& in) {
    std::vector<DLTensor> described(outputs.size());
    loader::check(
        fluorite_prepare(context.get(), in.data(), in.size(), described.data(), described.size()));
    const auto is_pending = [](const DLTensor& output) {
      return std::count(output.shape, output.shape + output.ndim, -1) > 0;
    };
    if (std::ranges::any_of(described, is_pending)) {  // Only a run can tell.
      loader::check(fluorite_run(context.get(), in.data(), in.size(), described.data(),
                                 described.size(), nullptr));
    }
    output_shapes.clear();
    for (const DLTensor& output : described) {
      output_shapes.emplace_back(output.shape, output.shape + output.ndim);
    }
  }

  fluorite_status* call(Arguments& in, Arguments& out) {
    fluorite_status* status =
        fluorite_run(context.get(), in.data(), in.size(), out.data(), out.size(), nullptr);
    return status ? status : fluorite_wait(context.get());
  }

  Tensors run(const Tensors& tensors, Placement placement) {
    Arguments in = place_inputs(tensors, placement);
    prepare(in);
    Arguments out = place_outputs(placement);
    loader::check(call(in, out));
    Tensors results;
    for (size_t i = 0; i < outputs.size(); ++i)
      results.emplace(outputs[i].name, out.read_output(i));
    return results;
  }

  std::vector<Placement> placements;
  loader::Model model;
  loader::Context context{model};
  std::span<const fluorite_tensor_info> outputs = model.outputs();
  std::vector<Shape> output_shapes;
};

Model::Model(std::unique_ptr<State> state) : state_(std::move(state)) {}

Model::Model(std::string_view text, Target target, ModelOptions options)
    : Model(std::make_unique<State>(compile(text, target), target, options)) {}

Model Model::open(const Path& folder, Target target, ModelOptions options) {
  return Model(std::make_unique<State>(folder, target, options));
}

Model::~Model() = default;

Tensors Model::run(const Tensors& inputs) {
  Tensors outputs = state_->run(inputs, state_->placements.front());
  for (const Placement placement : std::span(state_->placements).subspan(1)) {
    for (const auto& [name, again] : state_->run(inputs, placement)) {
      EXPECT_THAT(again, BitEquals(outputs.at(name))) << name << " changed when the inputs moved";
    }
  }
  return outputs;
}

Tensor Model::operator()(const Tensors& inputs) {
  if (state_->outputs.size() != 1) throw std::logic_error("the model has several outputs");
  return std::move(run(inputs).begin()->second);
}

std::string Model::refusal(const Tensors& inputs) {
  Arguments in = state_->place_inputs(inputs, state_->placements.front());
  Arguments out = state_->place_outputs(state_->placements.front());
  fluorite_status* status = state_->call(in, out);
  if (!status) {
    ADD_FAILURE() << "the model accepted these inputs";
    return "";
  }
  EXPECT_EQ(status->code, FLUORITE_INVALID_ARGUMENT) << status->message;
  EXPECT_TRUE(out.outputs_are_untouched()) << status->message;
  const std::string message = status->message;
  fluorite_status_free(status);
  return message;
}

}  // namespace fluorite::test
