#include <nanobind/nanobind.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/optional.h>

#include "loader/error.h"
#include "python/numpy.h"
#include "python/runner.h"

namespace fluorite::python {
namespace {

using namespace nb::literals;

nb::tuple describe(std::span<const fluorite_tensor_info> tensors) {
  const nb::object tensor_info = nb::module_::import_("fluorite").attr("TensorInfo");
  nb::list result;
  for (const fluorite_tensor_info& tensor : tensors) {
    nb::list shape;
    for (int axis = 0; axis < tensor.rank; ++axis) {
      shape.append(tensor.shape[axis] < 0 ? nb::cast(tensor.dims[axis])
                                          : nb::cast(tensor.shape[axis]));
    }
    result.append(
        tensor_info(tensor.name, numpy_dtype(tensor.type), nb::tuple(shape), tensor.optional));
  }
  return nb::tuple(result);
}

nb::dict metadata(const Runner& runner) {
  const fluorite_description& description = runner.model().description();
  nb::dict result;
  for (const auto& [key, value] : std::span(description.metadata, description.metadata_count)) {
    result[key] = value;
  }
  return result;
}

void define_module(nb::module_& module) {
  import_numpy();

  const nb::exception<loader::Error> error(module, "Error");
  error.attr("__module__") = "fluorite";
  error.attr("__doc__") = "A model could not be compiled, loaded or run.";

  nb::class_<Runner>(module, "Model", "A compiled model. Get one from compile() or load().")
      .def(nb::init<const std::filesystem::path&, int32_t, int32_t>(), "folder"_a, "threads"_a,
           "device"_a)
      .def("run", &Runner::run, "inputs"_a, "seed"_a = nb::none(),
           "Takes {name: array} and returns {name: array}, in the graph's output order. "
           "The same seed gives the same random numbers.")
      .def_prop_ro("inputs", [](const Runner& self) { return describe(self.model().inputs()); })
      .def_prop_ro("outputs", [](const Runner& self) { return describe(self.model().outputs()); })
      .def_prop_ro("metadata", metadata);
}

}  // namespace
}  // namespace fluorite::python

NB_MODULE(_native, module) { fluorite::python::define_module(module); }
