#include "support/model.h"

#include <dlfcn.h>

#include <nlohmann/json.hpp>
#include <span>
#include <stdexcept>

#include "runtime/fluorite.h"
#include "support/arguments.h"
#include "support/compiler.h"
#include "support/cuda_driver.h"
#include "support/matchers.h"

namespace fluorite::test {
namespace {

std::string take_message(fluorite_status* status) {
  const std::string message = status->message;
  fluorite_status_free(status);
  return message;
}

void check(fluorite_status* status) {
  if (status) throw std::runtime_error(take_message(status));
}

std::vector<Placement> placements_for(Target target, ModelOptions options) {
  if (target == Target::kCuda && !options.host_tensors) return {Placement::kOnDevice};
  return {Placement::kBeforeGuardPage, Placement::kAfterGuardPage};
}

}  // namespace

struct Model::State {
  State(const Path& folder, Target target, ModelOptions options)
      : placements(placements_for(target, options)) {
    if (target == Target::kCuda) CudaDriver::get();
    const auto manifest = nlohmann::json::parse(read_file(folder / "fluorite.json"));
    const Path weights = folder / manifest.at("weights").get<std::string>();
    void* library = dlopen((folder / manifest.at("library").get<std::string>()).c_str(), RTLD_NOW);
    if (!library) throw std::runtime_error(dlerror());
    const fluorite_program* program =
        reinterpret_cast<const fluorite_program* (*)()>(dlsym(library, FLUORITE_PROGRAM_ENTRY))();
    const fluorite_model_options model_options{.weights_path = weights.c_str(),
                                               .threads = options.threads};
    check(fluorite_model_load(program, &model_options, &model));
    check(fluorite_context_create(model, &context));
    inputs = {program->description->inputs, program->description->input_count};
    outputs = {program->description->outputs, program->description->output_count};
  }
  ~State() {
    fluorite_context_free(context);
    fluorite_model_free(model);
  }

  Arguments place_inputs(const Tensors& tensors, Placement placement) const {
    Arguments arguments(placement);
    size_t used = 0;
    for (const fluorite_tensor_info& info : inputs) {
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
    check(fluorite_prepare(context, in.data(), in.size(), described.data(), described.size()));
    output_shapes.clear();
    for (const DLTensor& output : described) {
      output_shapes.emplace_back(output.shape, output.shape + output.ndim);
    }
  }

  fluorite_status* call(Arguments& in, Arguments& out) {
    fluorite_status* status =
        fluorite_run(context, in.data(), in.size(), out.data(), out.size(), nullptr);
    return status ? status : fluorite_wait(context);
  }

  Tensors run(const Tensors& tensors, Placement placement) {
    Arguments in = place_inputs(tensors, placement);
    prepare(in);
    Arguments out = place_outputs(placement);
    check(call(in, out));
    Tensors results;
    for (size_t i = 0; i < outputs.size(); ++i)
      results.emplace(outputs[i].name, out.read_output(i));
    return results;
  }

  std::vector<Placement> placements;
  fluorite_model* model = nullptr;
  fluorite_context* context = nullptr;
  std::span<const fluorite_tensor_info> inputs, outputs;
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
  return take_message(status);
}

}  // namespace fluorite::test
