#pragma once

#include <string>
#include <vector>

#include "schedules/autoschedulers/pure_form.h"
#include "schedules/schedule.h"

// Halide's autoschedulers. What they write holds only for some extents, so it is an attempt: it
// keeps Halide's checks, and where one fails the launch's ordinary calls run in its place.
namespace fluorite {

// Knobs name an autoscheduler by setting its name to 1. The rest are its own parameters, and
// `estimate0` and so on, which stand for a kernel's symbolic extents.
bool names_autoscheduler(const Knobs& knobs);

// Reads "Adams2019,beam_size=4". Throws unless that autoscheduler serves the machine.
Knobs parse_autoscheduler(const std::string& text, const Machine& machine);

// Settings of every autoscheduler for the machine that are worth measuring, the quickest first.
std::vector<Knobs> autoscheduler_candidates(const Machine& machine, int64_t threads);

struct Autoscheduled {
  std::string autoscheduler;
  Knobs parameters;
  PureForm form;
  std::vector<Dim> arguments;      // The atoms, free of axes, that the form's Dims are made of.
  std::vector<int64_t> estimates;  // Of each.
  Knobs knobs;                     // All that it takes to plan the same again.

  // The form, with symbol k for argument k.
  PureForm abstract_form() const;
};

// Adds to `launch` an attempt at its kernel, for the shapes where `condition` holds, or else says
// why not. Estimates that `knobs` leave out are typical values.
std::string add_attempt(Launch& launch, const Dim& condition, const Knobs& knobs,
                        const Program& program, const Machine& machine);

// What a halide_buffer_t holds for an array of `type`.
uint32_t halide_type_code(DType type);

// "Adams2019(beam_size=4, parallelism=16)"
std::string to_string(const Autoscheduled& attempt);

// Equal only for attempts that give the same code.
std::string routine_text(const Autoscheduled& attempt);

}  // namespace fluorite
