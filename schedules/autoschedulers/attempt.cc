#include "schedules/autoschedulers/attempt.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <ranges>
#include <regex>

#include "ir/error.h"

namespace fluorite {
namespace {

struct Autoscheduler {
  std::string name;
  std::vector<Device> devices;
  std::vector<std::string> parameters;

  bool serves(const Machine& machine) const {
    return std::ranges::count(devices, machine.device) > 0;
  }
  bool takes(const std::string& knob) const { return std::ranges::count(parameters, knob) > 0; }
};

const std::vector<Autoscheduler> kAutoschedulers = {
    {"Mullapudi2016",
     {Device::kCpu, Device::kCuda},
     {"parallelism", "balance", "last_level_cache_size"}},
    {"Li2018", {Device::kCpu, Device::kCuda}, {"parallelism"}},
    {"Adams2019",
     {Device::kCpu},
     {"parallelism", "beam_size", "random_dropout", "random_dropout_seed"}},
    {"Anderson2021",
     {Device::kCuda},
     {"parallelism", "beam_size", "num_passes", "random_dropout", "random_dropout_seed"}},
};

const Autoscheduler* named_in(const Knobs& knobs) {
  const auto found = std::ranges::find_if(
      kAutoschedulers, [&](const Autoscheduler& one) { return knobs.contains(one.name); });
  return found == kAutoschedulers.end() ? nullptr : &*found;
}

// Replaces each atom that has no axes by the symbol of its place in `arguments`, which may grow.
DimRewriter abstraction(std::vector<Dim>& arguments) {
  return DimRewriter([&arguments](const AtomPtr& atom) -> std::optional<Dim> {
    if (atom->has_axes) return std::nullopt;
    const auto id = std::ranges::find(arguments, Dim(atom)) - arguments.begin();
    if (id == std::ssize(arguments)) arguments.emplace_back(atom);
    return Dim::symbol(static_cast<int>(id), fmt::format("a{}", id));
  });
}

PureForm abstracted(PureForm form, DimRewriter& abstract) {
  for (Stage& stage : form.stages) stage = transform_dims(std::move(stage), std::ref(abstract));
  for (Array& array : form.arrays) {
    for (Shape* dims : {&array.extents, &array.strides})
      std::ranges::transform(*dims, dims->begin(), std::ref(abstract));
  }
  return form;
}

// Halide takes an array to be aligned for any vector whose index it can prove to be.
Dim is_aligned_for_cuda(const Array& array) {
  constexpr int64_t kVectorBytes = 16;
  const bool may_prove = std::ranges::all_of(
      array.strides, [](const Dim& stride) { return stride.constant().has_value(); });
  const Dim bytes = array.offset * static_cast<int64_t>(array.type.bytes());
  return may_prove ? equal(floor_mod(bytes, kVectorBytes), 0) : 1;
}

}  // namespace

bool names_autoscheduler(const Knobs& knobs) { return named_in(knobs) != nullptr; }

Knobs parse_autoscheduler(const std::string& text, const Machine& machine) {
  const std::string subject = "--scheduler " + text, name = text.substr(0, text.find(','));
  const Autoscheduler* scheduler = named_in({{name, 1}});
  if (!scheduler || !scheduler->serves(machine)) {
    std::vector<std::string> names;
    for (const Autoscheduler& one : kAutoschedulers) {
      if (one.serves(machine)) names.push_back(one.name);
    }
    throw Error(subject,
                {.cause = fmt::format("the target {} has no such autoscheduler", machine.name),
                 .remedy = fmt::format("name one of {}", fmt::join(names, ", "))});
  }
  static const std::regex kSetting(R"((\w+)=([1-9]\d{0,8}))");
  Knobs knobs = {{name, 1}};
  for (const auto piece : std::views::split(text, ',') | std::views::drop(1)) {
    const std::string setting(piece.begin(), piece.end());
    std::smatch parts;
    if (!std::regex_match(setting, parts, kSetting) || !scheduler->takes(parts[1])) {
      throw Error(subject,
                  {.cause = fmt::format("'{}' does not set a parameter of {}", setting, name),
                   .remedy = fmt::format("write NAME=POSITIVE_INTEGER, with one of {}",
                                         fmt::join(scheduler->parameters, ", "))});
    }
    knobs[parts[1]] = std::stoll(parts[2]);
  }
  return knobs;
}

std::vector<Knobs> autoscheduler_candidates(const Machine& machine, int64_t threads) {
  std::vector<Knobs> candidates = {
      {{"Mullapudi2016", 1}},
      {{"Li2018", 1}},
      {{"Adams2019", 1}, {"beam_size", 1}},
      {{"Anderson2021", 1}, {"beam_size", 1}},
      {{"Mullapudi2016", 1}, {"last_level_cache_size", machine.cache_bytes}},
      {{"Adams2019", 1}, {"beam_size", 32}},
      {{"Anderson2021", 1}, {"beam_size", 32}},
  };
  std::erase_if(candidates, [&](const Knobs& knobs) { return !named_in(knobs)->serves(machine); });
  for (Knobs& knobs : candidates)
    knobs["parallelism"] = machine.device == Device::kCpu ? threads : machine.processors;
  return candidates;
}

PureForm Autoscheduled::abstract_form() const {
  std::vector<Dim> known = arguments;
  DimRewriter abstract = abstraction(known);
  return abstracted(form, abstract);
}

std::string add_attempt(Launch& launch, const Dim& condition, const Knobs& knobs,
                        const Program& program, const Machine& machine) {
  const Autoscheduler& scheduler = *named_in(knobs);
  if (!scheduler.serves(machine)) return scheduler.name + " does not serve this target";
  std::variant<PureForm, std::string> form = pure_form(launch.kernel, program);
  if (const std::string* objection = std::get_if<std::string>(&form)) return *objection;

  Autoscheduled attempt{.autoscheduler = scheduler.name,
                        .form = std::get<PureForm>(std::move(form))};
  Dim& when = attempt.form.when;
  when = both(when, condition);
  for (const Array& array : attempt.form.arrays) {
    if (machine.device == Device::kCuda) when = both(when, is_aligned_for_cuda(array));
  }

  for (const auto& [knob, value] : knobs) {
    if (scheduler.takes(knob)) attempt.parameters.emplace(knob, value);
  }
  attempt.parameters.emplace("parallelism", machine.processors);
  attempt.knobs = attempt.parameters;
  attempt.knobs.emplace(scheduler.name, 1);

  // Only extents have knobs, since the other arguments differ from one epilogue to the next.
  DimRewriter abstract = abstraction(attempt.arguments);
  for (const Stage& stage : attempt.form.stages)
    std::ranges::for_each(stage.all_extents(), std::ref(abstract));
  const size_t extents = attempt.arguments.size();
  abstracted(attempt.form, abstract);
  for (size_t k = 0; k < attempt.arguments.size(); ++k) {
    int64_t& estimate =
        attempt.estimates.emplace_back(typical_value(attempt.arguments[k], program));
    if (k >= extents) continue;
    const std::string knob = fmt::format("estimate{}", k);
    if (knobs.contains(knob)) estimate = knobs.at(knob);
    attempt.knobs.emplace(knob, estimate);
  }
  launch.attempts.push_back(std::make_shared<Autoscheduled>(std::move(attempt)));
  return "";
}

std::string to_string(const Autoscheduled& attempt) {
  std::vector<std::string> settings;
  for (const auto& [name, value] : attempt.parameters)
    settings.push_back(fmt::format("{}={}", name, value));
  return fmt::format("{}({})", attempt.autoscheduler, fmt::join(settings, ", "));
}

std::string routine_text(const Autoscheduled& attempt) {
  const PureForm form = attempt.abstract_form();
  std::string text = fmt::format("{} at {}\n", to_string(attempt), attempt.estimates);
  for (const Array& array : form.arrays) {
    text += fmt::format("{} {}{} by {}\n", fmt::underlying(array.role), to_string(array.type),
                        to_string(array.extents), to_string(array.strides));
  }
  for (const Stage& stage : form.stages) text += to_string(stage);
  return text;
}

}  // namespace fluorite
