#pragma once

#include "schedules/schedule.h"

namespace fluorite::cpu {

KernelScheduler schedule_kernel;

}  // namespace fluorite::cpu
