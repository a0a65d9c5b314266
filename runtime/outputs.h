// Finds a place for each output, and tells the caller. All of this follows the plan's `resolve`.
// An output whose shape data decides waits for fluorite_place_output.
#pragma once

#include "runtime/context.h"

// Gives each of context->outputs its default device, and no data.
void outputs_resolve(fluorite_context* context);

// Checks the outputs for which the caller has memory, and adopts them.
fluorite_status* outputs_accept(fluorite_context* context);

// Finds memory for the others, and sets frame.output_data.
fluorite_status* outputs_bind(fluorite_context* context);

// Queues a copy of each output that the kernels could not write in place.
void outputs_deliver(fluorite_context* context);

// Describes to the caller each output that it did not place itself.
void outputs_publish(fluorite_context* context, DLTensor* outputs);
