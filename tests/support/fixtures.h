// Fixtures for tests that run once per target. A test's name ends in "/TARGET" or "/TARGET_CASE",
// so --gtest_filter='*/cuda*' selects the CUDA tests.
#pragma once

#include <gtest/gtest.h>

#include <algorithm>
#include <string>
#include <tuple>

#include "support/target.h"

namespace fluorite::test {

inline void skip_unless_runnable(Target target) {
  if (!runs_here(target)) GTEST_SKIP() << "this machine cannot run " << flag(target) << " code";
}

class TargetTest : public testing::TestWithParam<Target> {
 protected:
  void SetUp() override { skip_unless_runnable(target()); }
  static Target target() { return GetParam(); }
};

// A Case has a `name`.
template <class Case>
class TargetCaseTest : public testing::TestWithParam<std::tuple<Target, Case>> {
 protected:
  void SetUp() override { skip_unless_runnable(target()); }
  Target target() const { return std::get<0>(this->GetParam()); }
  const Case& test_case() const { return std::get<1>(this->GetParam()); }
};

struct NameByTarget {
  static std::string name(Target target) {
    std::string name(flag(target));
    std::ranges::replace(name, '-', '_');
    return name;
  }

  template <class Case>
  static std::string name(const std::tuple<Target, Case>& parameter) {
    return name(std::get<0>(parameter)) + "_" + std::string(std::get<1>(parameter).name);
  }

  template <class Parameter>
  std::string operator()(const testing::TestParamInfo<Parameter>& info) const {
    return name(info.param);
  }
};

// Otherwise GoogleTest follows every test's name with a dump of the parameter's bytes.
inline void PrintTo(Target target, std::ostream* out) { *out << flag(target); }

template <class Case>
void PrintTo(const std::tuple<Target, Case>& parameter, std::ostream* out) {
  *out << NameByTarget::name(parameter);
}

}  // namespace fluorite::test

#define FLUORITE_RUN_ON(Suite, targets) \
  INSTANTIATE_TEST_SUITE_P(, Suite, testing::ValuesIn(targets), fluorite::test::NameByTarget())

#define FLUORITE_RUN_CASES_ON(Suite, targets, cases)                                               \
  INSTANTIATE_TEST_SUITE_P(, Suite,                                                                \
                           testing::Combine(testing::ValuesIn(targets), testing::ValuesIn(cases)), \
                           fluorite::test::NameByTarget())
