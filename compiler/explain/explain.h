#pragma once

#include <filesystem>
#include <nlohmann/json.hpp>
#include <string>

#include "compiler/plan.h"

// `fluorite explain`: one report of a plan, which can be printed as JSON or as text, or drawn.
namespace fluorite {

using Report = nlohmann::ordered_json;

// docs/command-line.md describes its fields.
Report report_on(const Plan& plan);

std::string as_json(const Report& report);
std::string as_text(const Report& report);

// Needs Graphviz.
void draw_as_svg(const Report& report, const std::filesystem::path& file);

}  // namespace fluorite
