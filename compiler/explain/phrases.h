#pragma once

#include <string>
#include <vector>

#include "compiler/explain/explain.h"

// Parts of a report in words, for the text and the drawing alike.
namespace fluorite::phrase {

// A string, with JSON's escapes for whatever a terminal would act on or could not show.
std::string text(const Report& string);
std::vector<std::string> texts(const Report& strings);

// "float32[N, 3]"
std::string type(const Report& tensor);

// "1.15 MFLOP", for the unit "FLOP".
std::string quantity(double number, std::string_view unit);

}  // namespace fluorite::phrase
