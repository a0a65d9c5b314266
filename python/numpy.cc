#include "python/numpy.h"

#define NPY_NO_DEPRECATED_API NPY_1_22_API_VERSION
#define NPY_TARGET_VERSION NPY_1_22_API_VERSION
#include <numpy/arrayobject.h>
#include <sys/mman.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <string>

#include "loader/error.h"
#include "loader/tensor.h"

namespace fluorite::python {
namespace {

static_assert(std::is_same_v<npy_intp, int64_t>, "Shapes are shared with NumPy, not copied.");

constexpr size_t kCacheLineBytes = 64;
constexpr size_t kPageBytes = 4096;
constexpr size_t kWorthHugePagesBytes = 4 << 20;

// Precedes each block. aligned_alloc would need none, but before glibc 2.38 it does not reuse a
// freed block for the next of the same size, so every run would write to cold memory.
struct BlockHeader {
  void* start;
  size_t bytes;
};

BlockHeader& header_of(void* block) { return static_cast<BlockHeader*>(block)[-1]; }

char* align_up(void* address, size_t alignment) {
  return static_cast<char*>(address) + -reinterpret_cast<uintptr_t>(address) % alignment;
}

void* allocate(size_t bytes) {
  void* start = std::malloc(sizeof(BlockHeader) + kCacheLineBytes + bytes);
  if (!start) return nullptr;
  char* block = align_up(static_cast<BlockHeader*>(start) + 1, kCacheLineBytes);
  header_of(block) = {.start = start, .bytes = bytes};
  if (bytes >= kWorthHugePagesBytes) {
    madvise(align_up(block, kPageBytes), bytes - kPageBytes, MADV_HUGEPAGE);
  }
  return block;
}

void release(void* block) {
  if (block) std::free(header_of(block).start);
}

void* allocate_zeroed(size_t bytes) {
  void* block = allocate(bytes);
  return block ? std::memset(block, 0, bytes) : nullptr;
}

void* reallocate(void* old_block, size_t bytes) {
  void* block = allocate(bytes);
  if (!block || !old_block) return block;
  std::memcpy(block, old_block, std::min(bytes, header_of(old_block).bytes));
  release(old_block);
  return block;
}

PyDataMem_Handler memory_handler = {
    .name = "fluorite",
    .version = 1,
    .allocator = {
        .malloc = [](void*, size_t bytes) { return allocate(bytes); },
        .calloc = [](void*, size_t count, size_t size) { return allocate_zeroed(count * size); },
        .realloc = [](void*, void* block, size_t bytes) { return reallocate(block, bytes); },
        .free = [](void*, void* block, size_t) { release(block); }}};
nb::handle memory_handler_capsule;

nb::object checked(PyObject* result) {
  if (!result) throw nb::python_error();
  return nb::steal(result);
}

PyArrayObject* as_array(nb::handle value) { return reinterpret_cast<PyArrayObject*>(value.ptr()); }

DLDataType element_type(nb::handle array, const char* input_name) {
  // ml_dtypes gives float8_e5m2 the letter of NumPy's floats.
  const PyArray_Descr* descriptor = PyArray_DESCR(as_array(array));
  const auto own = loader::type_from_numpy(descriptor->kind, PyArray_ITEMSIZE(as_array(array)));
  if (own && descriptor->type_num < NPY_USERDEF) return *own;
  const std::string name = nb::str("{}").format(array.attr("dtype")).c_str();
  if (const auto type = loader::type_from_ml_dtypes(name)) return *type;
  throw loader::Error("input '" + std::string(input_name) + "'", "its type is " + name,
                      "pass an array of the model's type");
}

}  // namespace

void import_numpy() {
  if (_import_array() < 0) throw nb::python_error();
  memory_handler_capsule = nb::capsule(&memory_handler, "mem_handler").release();
}

bool is_numpy_array(nb::handle value) { return PyArray_Check(value.ptr()); }

nb::object numpy_dtype(DLDataType type) {
  const nb::object dtype = nb::module_::import_("numpy").attr("dtype");
  const std::optional<char> kind = loader::numpy_kind(type);
  if (!kind)
    return dtype(nb::module_::import_("ml_dtypes").attr(loader::ml_dtypes_name(type).c_str()));
  return dtype((*kind + std::to_string(type.bits / 8)).c_str());
}

nb::object view_with_numpy(nb::handle value, const char* input_name, DLTensor& tensor) {
  constexpr int kUsable = NPY_ARRAY_CARRAY_RO | NPY_ARRAY_NOTSWAPPED;
  nb::object array =
      is_numpy_array(value) && PyArray_ISCARRAY_RO(as_array(value))
          ? nb::borrow(value)
          : checked(PyArray_CheckFromAny(value.ptr(), nullptr, 0, 0, kUsable, nullptr));
  tensor = {.data = PyArray_DATA(as_array(array)),
            .device = {kDLCPU, 0},
            .ndim = PyArray_NDIM(as_array(array)),
            .dtype = element_type(array, input_name),
            .shape = PyArray_DIMS(as_array(array))};
  return array;
}

ArrayMemory allocate_array_memory(size_t bytes) { return {allocate(bytes), release}; }

nb::object adopt_as_array(ArrayMemory memory, const DLTensor& tensor, nb::handle dtype) {
  auto* descriptor = reinterpret_cast<PyArray_Descr*>(dtype.inc_ref().ptr());
  nb::object array =
      checked(PyArray_NewFromDescr(&PyArray_Type, descriptor, tensor.ndim, tensor.shape, nullptr,
                                   memory.get(), NPY_ARRAY_CARRAY, nullptr));
  auto* fields = reinterpret_cast<PyArrayObject_fields*>(array.ptr());
  fields->data = static_cast<char*>(memory.release());
  fields->mem_handler = memory_handler_capsule.inc_ref().ptr();
  PyArray_ENABLEFLAGS(as_array(array), NPY_ARRAY_OWNDATA);
  return array;
}

}  // namespace fluorite::python
