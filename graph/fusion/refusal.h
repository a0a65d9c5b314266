#pragma once

#include <string_view>
#include <utility>
#include <variant>

namespace fluorite {

// Why a buffer could not be fused away, for `fluorite explain`. It completes "It is stored
// because".
struct Refusal {
  std::string_view reason;
};

// A result, or why there is none.
template <typename T>
class Attempt {
 public:
  Attempt(T result) : outcome_(std::move(result)) {}  // NOLINT(google-explicit-constructor)
  Attempt(Refusal refusal) : outcome_(refusal) {}     // NOLINT(google-explicit-constructor)

  explicit operator bool() const { return std::holds_alternative<T>(outcome_); }
  const T& operator*() const { return std::get<T>(outcome_); }
  Refusal refusal() const { return std::get<Refusal>(outcome_); }

 private:
  std::variant<T, Refusal> outcome_;
};

}  // namespace fluorite
