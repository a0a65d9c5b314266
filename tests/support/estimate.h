// Running error analysis: an oracle written with these operators derives its own tolerance.
#pragma once

#include "support/array.h"
#include "support/tensor.h"

namespace fluorite::test {

// An exact result, and how far rounding may move a correct kernel's answer from it.
struct Estimate {
  // An infinity or a NaN has no error: it must be matched exactly.
  Estimate(double value = 0, double error = 0);

  double value;
  double error;
};

using Estimates = Array<Estimate>;

// The tensor's values, with no error.
Estimates exactly(const Tensor& tensor);

// The distance from 1 to the next number of a float type: twice the error of one rounding.
double epsilon(ElementType type);

// Each allows one float32 epsilon, which is a rounding to spare for a kernel that reassociates or
// multiplies by a reciprocal.
Estimate operator+(Estimate a, Estimate b);
Estimate operator-(Estimate a, Estimate b);
Estimate operator*(Estimate a, Estimate b);
Estimate operator/(Estimate a, Estimate b);
Estimate sqrt(Estimate x);

// These propagate NaN.
Estimate clip(Estimate x, double least, double most);
Estimate relu(Estimate x);
Estimate leaky_relu(Estimate x, float slope);
Estimate sigmoid(Estimate x);
Estimate tanh(Estimate x);

// Sums products, in whatever order a kernel likes.
class DotProduct {
 public:
  void add(Estimate x, double weight);
  Estimate total(ElementType type) const;

 private:
  double sum_ = 0;
  double magnitude_ = 0;  // The sum of the terms' absolute values.
  double inherited_error_ = 0;
  double terms_ = 0;
};

}  // namespace fluorite::test
