#include "schedules/cuda/scheduler.h"

#include "ir/error.h"

namespace fluorite::cuda {

std::vector<Launch> schedule_kernel(const Kernel&, Program&, const Machine& machine) {
  throw Error("target '" + machine.name + "'",
              {.cause = "it has no schedules", .remedy = "compile for the host"});
}

}  // namespace fluorite::cuda
