#include "compiler/progress.h"

#include <fmt/format.h>
#include <unistd.h>

#include <utility>

namespace fluorite {

ProgressBar::ProgressBar(std::string title, size_t total)
    : title_(std::move(title)), total_(total), is_shown_(total > 0 && isatty(STDERR_FILENO) != 0) {
  draw();
}

ProgressBar::~ProgressBar() {
  if (is_shown_) std::fputs("\r\033[K", stderr);
}

void ProgressBar::advance() {
  ++done_;
  draw();
}

void ProgressBar::draw() const {
  constexpr size_t kWidth = 30;
  if (!is_shown_) return;
  fmt::print(stderr, "\r{} [{:{}}] {}/{}", title_, std::string(kWidth * done_ / total_, '#'),
             kWidth, done_, total_);
}

}  // namespace fluorite
