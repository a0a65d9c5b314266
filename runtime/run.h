#pragma once

#include "runtime/fluorite.h"

fluorite_status* context_prepare(fluorite_context* context, const DLTensor* inputs,
                                 size_t input_count, DLTensor* outputs, size_t output_count);

fluorite_status* context_run(fluorite_context* context, const DLTensor* inputs, size_t input_count,
                             DLTensor* outputs, size_t output_count,
                             const fluorite_run_options* options);

fluorite_status* context_wait(fluorite_context* context);
