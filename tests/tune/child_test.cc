#include "compiler/tune/child.h"

#include <gmock/gmock.h>
#include <unistd.h>

#include <csignal>
#include <stdexcept>

namespace fluorite::tune {
namespace {

using testing::FieldsAre;

TEST(Child, ReturnsTextLongerThanAPipeHolds) {
  const std::string text(300'000, 'x');
  EXPECT_THAT(Child([&] { return text; }, 60).wait(), FieldsAre(true, text));
}

TEST(Child, ReportsAnExceptionACrashAndAHang) {
  EXPECT_THAT(Child([]() -> std::string { throw std::runtime_error("100%s"); }, 60).wait(),
              FieldsAre(false, "100%s"));
  EXPECT_THAT(Child([] { return std::to_string(raise(SIGKILL)); }, 60).wait(),
              FieldsAre(false, "Killed"));
  EXPECT_THAT(Child([] { return std::to_string(pause()); }, 1).wait(),
              FieldsAre(false, "it took too long"));
}

}  // namespace
}  // namespace fluorite::tune
