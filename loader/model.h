// Owners of the C API's handles. Failures throw loader::Error.
#pragma once

#include <filesystem>
#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "loader/library.h"

namespace fluorite::loader {

// Copies share one loaded model, which lasts as long as any copy, context or device memory.
class Model {
 public:
  // The weights are the folder's, whatever `options` says.
  explicit Model(const std::filesystem::path& folder, fluorite_model_options options = {});

  const fluorite_model* get() const { return model_.get(); }
  const fluorite_description& description() const { return *description_; }
  std::span<const fluorite_tensor_info> inputs() const;
  std::span<const fluorite_tensor_info> outputs() const;

  size_t input_index(std::string_view name) const;

  // On the model's device.
  std::shared_ptr<void> allocate(size_t bytes) const;
  std::shared_ptr<void> upload(std::span<const std::byte> contents) const;

 private:
  std::shared_ptr<fluorite_model> model_;
  const fluorite_description* description_;
};

class Context {
 public:
  explicit Context(const Model& model);

  fluorite_context* get() const { return context_.get(); }

  // The outputs last until the next run. Their data does too, unless `options` allocates it.
  std::span<const DLTensor> run(std::span<const DLTensor> inputs,
                                const fluorite_run_options& options = {});
  void wait();

 private:
  Model model_;
  std::unique_ptr<fluorite_context, void (*)(fluorite_context*)> context_;
  std::vector<DLTensor> outputs_;
};

}  // namespace fluorite::loader
