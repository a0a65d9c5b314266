#pragma once

#include <cstddef>
#include <string>

namespace fluorite {

// One line on standard error, if that is a terminal. It is erased at the end.
class ProgressBar {
 public:
  ProgressBar(std::string title, size_t total);
  ~ProgressBar();
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;

  void advance();

 private:
  void draw() const;

  std::string title_;
  size_t total_, done_ = 0;
  bool is_shown_;
};

}  // namespace fluorite
