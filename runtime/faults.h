// Indices that kernels found out of range.
#pragma once

#include "runtime/context.h"

fluorite_status* faults_create(fluorite_context* context);

// Waits for the context's open queue, reports the first fault in the model's order, and clears all.
fluorite_status* faults_take(fluorite_context* context);
