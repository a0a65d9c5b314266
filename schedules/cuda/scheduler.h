#pragma once

#include "schedules/schedule.h"

namespace fluorite::cuda {

KernelScheduler schedule_kernel;

}  // namespace fluorite::cuda
