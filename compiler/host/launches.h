#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "compiler/host/c_writer.h"
#include "compiler/plan.h"

namespace fluorite {

// The functions that were written for one launch.
struct WrittenLaunch {
  std::string preparation;  // Computes its arguments, and must have run before it.
  std::string name;
  BufferId output = 0;
};

// Writes launches, and knows where their buffers are.
class LaunchWriter {
 public:
  LaunchWriter(CWriter& c, const Plan& plan);

  // Writes, into the open step, what places the arena's slots and the segments.
  void lay_out_memory();

  // Of those that have calls, and that run at load or do not.
  std::vector<WrittenLaunch> write(std::span<const Launch> launches, bool at_load);

  // As C expressions.
  const std::string& address(BufferId buffer) const { return addresses_.at(buffer); }
  // The variable that says which of the frame's segments the buffer has at the moment.
  std::string segment(BufferId buffer) const;

 private:
  // A call's values, as C expressions.
  struct Prepared {
    std::string tasks, cost;
    std::vector<std::string> arguments;
  };

  struct PreparedAttempt {
    std::string applies;
    std::vector<std::string> inputs, arguments, outputs;
  };

  WrittenLaunch write_launch(const Launch& launch);
  Prepared prepare(const Call& call);
  std::string write_call(const Call& call, const Prepared& prepared);
  std::string declare(const Call& call);
  PreparedAttempt prepare(const Autoscheduled& attempt);
  std::string write_attempt(const Autoscheduled& attempt, const PreparedAttempt& prepared);

  CWriter& c_;
  const Plan& plan_;
  const Program& program_;
  std::map<BufferId, std::string> addresses_;
  size_t first_segment_;
  std::set<std::string> declared_;
  size_t launch_count_ = 0, call_count_ = 0;
};

}  // namespace fluorite
