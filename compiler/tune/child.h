#pragma once

#include <sys/types.h>

#include <functional>
#include <string>

namespace fluorite::tune {

// Work in a forked process, which may throw, crash or hang without harm to this one.
class Child {
 public:
  struct Outcome {
    bool succeeded = false;
    std::string text;  // What the work returned, or why it did not.
  };

  Child(const std::function<std::string()>& work, unsigned time_limit_seconds);
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;
  ~Child();

  // Call it once.
  Outcome wait();

 private:
  pid_t process_ = 0;
  int pipe_ = -1;
};

}  // namespace fluorite::tune
