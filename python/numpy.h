// NumPy arrays, through NumPy's own C API: the buffer protocol and DLPack would each cost more than
// the rest of a small call.
#pragma once

#include <nanobind/nanobind.h>

#include <memory>

#include "runtime/fluorite.h"

namespace fluorite::python {

namespace nb = nanobind;

void import_numpy();

bool is_numpy_array(nb::handle value);
nb::object numpy_dtype(DLDataType type);

// Describes anything that NumPy can make an array of, copying it if it is not dense, aligned and in
// this machine's byte order. Returns the owner of what `tensor` points to.
nb::object view_with_numpy(nb::handle value, const char* input_name, DLTensor& tensor);

// Memory that an array can take over. Unlike NumPy's own, it is aligned to a cache line, and can be
// allocated without the GIL.
using ArrayMemory = std::unique_ptr<void, void (*)(void*)>;
ArrayMemory allocate_array_memory(size_t bytes);

nb::object adopt_as_array(ArrayMemory memory, const DLTensor& tensor, nb::handle dtype);

}  // namespace fluorite::python
