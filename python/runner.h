#pragma once

#include <nanobind/nanobind.h>

#include <memory>
#include <optional>
#include <vector>

#include "loader/model.h"

namespace fluorite::python {

namespace nb = nanobind;

// Runs a model on Python's arrays, from any number of threads.
class Runner {
 public:
  Runner(const std::filesystem::path& folder, int32_t threads, int32_t device);
  Runner(const Runner&) = delete;
  ~Runner();

  const loader::Model& model() const { return model_; }
  nb::dict run(nb::handle feeds, std::optional<uint64_t> seed);

 private:
  struct Call;

  std::unique_ptr<Call> take_call();
  void bind_inputs(Call& call, const nb::dict& feeds) const;
  nb::dict collect_outputs(Call& call, std::span<const DLTensor> outputs) const;

  loader::Model model_;
  nb::dict input_indices_;
  std::vector<nb::str> output_names_;
  std::vector<nb::object> output_dtypes_;
  std::vector<std::unique_ptr<Call>> idle_calls_;  // Guarded by the GIL.
};

}  // namespace fluorite::python
