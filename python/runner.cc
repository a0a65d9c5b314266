#include "python/runner.h"

#include <algorithm>
#include <optional>

#include "python/dlpack.h"
#include "python/numpy.h"

namespace fluorite::python {
namespace {

// Takes a call's outputs as the model asks for them. Works without the GIL.
struct OutputMemory {
  const loader::Model& model;
  std::vector<std::optional<ArrayMemory>> on_host;
  std::vector<std::shared_ptr<void>> on_device;

  static void* allocate(void* user, size_t index, const DLTensor* output) noexcept try {
    auto& self = *static_cast<OutputMemory*>(user);
    const size_t bytes = fluorite_tensor_bytes(output);
    return output->device.device_type == kDLCPU
               ? self.on_host[index].emplace(allocate_array_memory(bytes)).get()
               : (self.on_device[index] = self.model.allocate(bytes)).get();
  } catch (const std::exception&) {
    return nullptr;  // The model reports which output did not fit.
  }
};

}  // namespace

// All that one call needs, kept for the next so that only the outputs are allocated.
struct Runner::Call {
  explicit Call(const loader::Model& model)
      : context(model), inputs(model.inputs().size()), outputs{.model = model} {
    clear();
  }

  void clear() {
    std::ranges::fill(inputs, DLTensor{});
    input_owners.clear();
    outputs.on_host.clear();
    outputs.on_device.clear();
    outputs.on_host.resize(outputs.model.outputs().size());
    outputs.on_device.resize(outputs.model.outputs().size());
  }

  loader::Context context;
  std::vector<DLTensor> inputs;
  std::vector<nb::object> input_owners;
  OutputMemory outputs;
};

Runner::Runner(const std::filesystem::path& folder, int32_t threads, int32_t device)
    : model_([&] {
        const nb::gil_scoped_release unlocked;
        return loader::Model(folder, {.threads = threads, .device = device});
      }()) {
  for (size_t i = 0; i < model_.inputs().size(); ++i) input_indices_[model_.inputs()[i].name] = i;
  for (const fluorite_tensor_info& output : model_.outputs()) {
    output_names_.emplace_back(output.name);
    output_dtypes_.push_back(numpy_dtype(output.type));
  }
}

Runner::~Runner() = default;

std::unique_ptr<Runner::Call> Runner::take_call() {
  if (idle_calls_.empty()) return std::make_unique<Call>(model_);
  std::unique_ptr<Call> call = std::move(idle_calls_.back());
  idle_calls_.pop_back();
  return call;
}

void Runner::bind_inputs(Call& call, const nb::dict& feeds) const {
  for (const auto [name, value] : feeds) {
    const nb::handle known = PyDict_GetItem(input_indices_.ptr(), name.ptr());
    const size_t i = known ? nb::cast<size_t>(known) : model_.input_index(nb::str(name).c_str());
    call.input_owners.push_back(
        is_numpy_array(value) || !nb::hasattr(value, "__dlpack__")
            ? view_with_numpy(value, model_.inputs()[i].name, call.inputs[i])
            : view_with_dlpack(value, model_, call.inputs[i]));
  }
}

nb::dict Runner::collect_outputs(Call& call, std::span<const DLTensor> outputs) const {
  nb::dict results;
  for (size_t i = 0; i < outputs.size(); ++i) {
    results[output_names_[i]] =
        outputs[i].device.device_type == kDLCPU
            ? adopt_as_array(std::move(call.outputs.on_host.at(i).value()), outputs[i],
                             output_dtypes_[i])
            : export_with_dlpack(std::move(call.outputs.on_device.at(i)), outputs[i]);
  }
  return results;
}

nb::dict Runner::run(nb::handle feeds, std::optional<uint64_t> seed) {
  const auto give_back = [this](Call* finished) {
    finished->clear();
    idle_calls_.emplace_back(finished);
  };
  const std::unique_ptr<Call, decltype(give_back)> call(take_call().release(), give_back);

  const nb::handle dict_type = reinterpret_cast<PyObject*>(&PyDict_Type);
  bind_inputs(*call, nb::borrow<nb::dict>(nb::isinstance<nb::dict>(feeds) ? nb::borrow(feeds)
                                                                          : dict_type(feeds)));
  std::span<const DLTensor> outputs;
  {
    const nb::gil_scoped_release unlocked;
    outputs = call->context.run(call->inputs, {.allocate_output = OutputMemory::allocate,
                                               .user = &call->outputs,
                                               .seed = seed ? &*seed : nullptr});
    // The inputs are about to be let go, and the outputs may be read on any stream.
    call->context.wait();
  }
  return collect_outputs(*call, outputs);
}

}  // namespace fluorite::python
