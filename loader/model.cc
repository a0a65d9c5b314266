#include "loader/model.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <ranges>

#include "loader/error.h"

namespace fluorite::loader {

Model::Model(const std::filesystem::path& folder, fluorite_model_options options) {
  const Library library(folder);
  description_ = fluorite_describe(library.program());
  options.weights_path = library.weights_path().c_str();
  fluorite_model* model = nullptr;
  check(fluorite_model_load(library.program(), &options, &model));
  // The deleter keeps the library open.
  model_.reset(model, [library](fluorite_model* loaded) { fluorite_model_free(loaded); });
}

std::span<const fluorite_tensor_info> Model::inputs() const {
  return {description_->inputs, description_->input_count};
}

std::span<const fluorite_tensor_info> Model::outputs() const {
  return {description_->outputs, description_->output_count};
}

size_t Model::input_index(std::string_view name) const {
  const auto names = std::views::transform(inputs(), &fluorite_tensor_info::name);
  const auto found = std::ranges::find(names, name);
  if (found != names.end()) return found - names.begin();
  throw Error(fmt::format("input '{}'", name), "the model has no such input",
              names.empty() ? "pass none" : fmt::format("use '{}'", fmt::join(names, "', '")));
}

std::shared_ptr<void> Model::allocate(size_t bytes) const {
  void* memory = nullptr;
  check(fluorite_device_allocate(get(), bytes, &memory));
  return {memory, [model = model_](void* block) { fluorite_device_free(model.get(), block); }};
}

std::shared_ptr<void> Model::upload(std::span<const std::byte> contents) const {
  std::shared_ptr<void> memory = allocate(contents.size());
  check(fluorite_device_copy(get(), memory.get(), contents.data(), contents.size()));
  return memory;
}

Context::Context(const Model& model)
    : model_(model), context_(nullptr, fluorite_context_free), outputs_(model.outputs().size()) {
  fluorite_context* context = nullptr;
  check(fluorite_context_create(model.get(), &context));
  context_.reset(context);
}

std::span<const DLTensor> Context::run(std::span<const DLTensor> inputs,
                                       const fluorite_run_options& options) {
  for (DLTensor& output : outputs_) output.data = nullptr;
  check(fluorite_run(get(), inputs.data(), inputs.size(), outputs_.data(), outputs_.size(),
                     &options));
  return outputs_;
}

void Context::wait() { check(fluorite_wait(get())); }

}  // namespace fluorite::loader
