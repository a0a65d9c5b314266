#include "support/arguments.h"

#include <gtest/gtest.h>

#include <algorithm>

namespace fluorite::test {
namespace {

// Repeated, this is a huge finite float. A NaN would pass wherever an oracle expects one.
constexpr std::byte kPoison{0x7b};
constexpr size_t kCanaryBytes = 256;

bool is_poison(std::span<const std::byte> bytes) {
  return std::ranges::count(bytes, kPoison) == std::ssize(bytes);
}

}  // namespace

std::vector<std::byte> Arguments::Storage::read() const {
  std::vector<std::byte> bytes(product(shape) * type.bytes() + 2 * margin);
  buffer->copy_to(bytes);
  return bytes;
}

void Arguments::add_blank() {
  descriptions_.emplace_back();
  storage_.emplace_back();
}

void Arguments::add_input(const Tensor& tensor) {
  add(tensor.type(), tensor.shape(), tensor.bytes(), /*margin=*/0);
}

void Arguments::add_output(ElementType type, const Shape& shape) {
  const std::vector<std::byte> poison(product(shape) * type.bytes() + 2 * kCanaryBytes, kPoison);
  add(type, shape, poison, kCanaryBytes);
}

void Arguments::add(ElementType type, const Shape& shape, std::span<const std::byte> contents,
                    size_t margin) {
  Storage& storage =
      *storage_.emplace_back(new Storage{type, shape, margin, make_buffer(contents, placement_)});
  descriptions_.push_back({.data = storage.buffer->address() + margin,
                           .device = {placement_ == Placement::kOnDevice ? kDLCUDA : kDLCPU, 0},
                           .ndim = static_cast<int32_t>(shape.size()),
                           .dtype = type.dlpack(),
                           .shape = storage.shape.data()});
}

Tensor Arguments::read_output(size_t index) const {
  const Storage& storage = *storage_.at(index);
  const std::vector<std::byte> contents = storage.read();
  const std::span<const std::byte> bytes(contents);
  EXPECT_TRUE(is_poison(bytes.first(storage.margin))) << "a write before output " << index;
  EXPECT_TRUE(is_poison(bytes.last(storage.margin))) << "a write beyond output " << index;

  Tensor tensor(storage.type, storage.shape);
  std::ranges::copy(bytes.subspan(storage.margin, tensor.bytes().size()), tensor.bytes().begin());
  return tensor;
}

bool Arguments::outputs_are_untouched() const {
  return std::ranges::all_of(storage_, [](const std::unique_ptr<Storage>& storage) {
    return !storage || is_poison(storage->read());
  });
}

}  // namespace fluorite::test
