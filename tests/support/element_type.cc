#include "support/element_type.h"

#include <stdexcept>

namespace fluorite::test {
namespace {

template <class Predicate>
ElementType find_type(Predicate matches) {
  for (const ElementType& type : {kBool, kInt8, kInt16, kInt32, kInt64, kUint8, kUint16, kUint32,
                                  kUint64, kFloat16, kFloat32, kFloat64}) {
    if (matches(type)) return type;
  }
  throw std::invalid_argument("the tests do not know this element type");
}

}  // namespace

ElementType element_type(DLDataType type) {
  return find_type([&](ElementType t) { return t.code == type.code && t.bits == type.bits; });
}

ElementType element_type(std::string_view numpy_name) {
  return find_type([&](ElementType t) { return t.numpy_name == numpy_name; });
}

}  // namespace fluorite::test
