#include "compiler/host/c_writer.h"

#include <limits>
#include <regex>
#include <stdexcept>
#include <utility>

#include "ir/error.h"

namespace fluorite {
namespace {

using Kind = Atom::Kind;

std::string c_integer(int64_t value) {
  return value == std::numeric_limits<int64_t>::min() ? "INT64_MIN" : std::to_string(value);
}

}  // namespace

std::string c_string(std::string_view text) {
  std::string literal = "\"";
  for (const unsigned char byte : text) {
    // A question mark could begin a trigraph.
    const bool plain = byte >= ' ' && byte <= '~' && byte != '"' && byte != '\\' && byte != '?';
    if (byte == '\n') {
      literal += "\\n";
    } else {
      literal += plain ? std::string(1, static_cast<char>(byte)) : fmt::format("\\{:03o}", byte);
    }
  }
  return literal + "\"";
}

std::string printf_literal(const std::string& text) {
  static const std::regex kPercent("%");
  return std::regex_replace(text, kPercent, "%%");
}

void CWriter::open(std::string_view head) {
  line("{} {{", head);
  ++depth_;
}

void CWriter::close(std::string_view tail) {
  --depth_;
  line("}}{}", tail);
  if (depth_ == 0) line("");
}

void CWriter::open_step(std::string_view result, std::string_view name) {
  open(fmt::format("static {} {}(fluorite_frame* frame)", result, name));
  line("int64_t* const d = frame->dims;");
}

void CWriter::open_if(const Dim& condition) {
  open(fmt::format("if ({})", value(condition)));
  Values recalled = std::move(scopes_.back().by_condition[condition]);
  // What has been computed outside since then must outlast this scope.
  std::erase_if(recalled, [&](const auto& entry) { return !values_.insert(entry).second; });
  scopes_.push_back({.values = std::move(recalled), .condition = condition});
}

void CWriter::close_if() {
  Scope closed = scopes_.back();
  close_scope();
  scopes_.back().by_condition[closed.condition] = std::move(closed.values);
  close();
}

void CWriter::close_scope() {
  for (const auto& [dim, slot] : scopes_.back().values) values_.erase(dim);
  scopes_.pop_back();
}

void CWriter::forget_values() {
  values_.clear();
  scopes_ = {Scope{}};
}

void CWriter::declare(const Dim& symbol) {
  values_.emplace(symbol, fmt::format("d[{}]", reserve()));
}

size_t CWriter::reserve(size_t count) { return std::exchange(slots_, slots_ + count); }

void CWriter::define(const Dim& symbol, std::string_view expression) {
  const std::string slot = fmt::format("d[{}]", reserve());
  line("{} = {};", slot, expression);
  values_.emplace(symbol, slot);
  scopes_.back().values.emplace_back(symbol, slot);
}

std::string CWriter::value(const Dim& dim) {
  if (const auto constant = dim.constant()) return c_integer(*constant);
  if (!values_.contains(dim)) {
    define(dim, dim.atom() ? atom_expression(*dim.atom()) : sum_expression(dim));
  }
  return values_.at(dim);
}

std::string CWriter::sum_expression(const Dim& dim) {
  std::string sum;
  for (const Term& term : dim.terms()) {
    std::string product;
    if (term.coefficient != 1 || term.factors.empty()) product = c_integer(term.coefficient);
    for (const AtomPtr& factor : term.factors) {
      const std::string next = value(Dim(factor));
      product = product.empty() ? next : fmt::format("dim_mul(d, {}, {})", product, next);
    }
    sum = sum.empty() ? product : fmt::format("dim_add(d, {}, {})", sum, product);
  }
  return sum;
}

std::string CWriter::atom_expression(const Atom& atom) {
  std::vector<std::string> args;
  for (const Dim& arg : atom.args) args.push_back(value(arg));
  const auto fold = [&](std::string_view function) {
    std::string result = args.front();
    for (const std::string& arg : std::span(args).subspan(1)) {
      result = fmt::format("{}({}, {})", function, result, arg);
    }
    return result;
  };
  switch (atom.kind) {
    case Kind::kFloorDiv:
      return fmt::format("dim_floor_div(d, {}, {})", args[0], args[1]);
    case Kind::kMin:
      return fold("dim_min");
    case Kind::kMax:
      return fold("dim_max");
    case Kind::kBroadcast:
      return fold("dim_broadcast");
    case Kind::kSelect:
      return fmt::format("{} ? {} : {}", args[0], args[1], args[2]);
    case Kind::kIsZero:
      return args[0] + " == 0";
    case Kind::kNonZero:
      return args[0] + " != 0";
    case Kind::kNonNegative:
      return args[0] + " >= 0";
    case Kind::kSymbol:
    case Kind::kAxis:
      break;
  }
  throw std::logic_error("expected that the host code knows every symbol, and sees no axis");
}

void CWriter::require(const Guard& guard) {
  open_if(negation(guard.condition));
  std::string cause, numbers;
  for (const Message::Part& part : guard.cause.parts()) {
    const Dim* number = std::get_if<Dim>(&part);
    cause += number ? "%lld" : printf_literal(std::get<std::string>(part));
    if (number) numbers += ", (long long)" + value(*number);
  }
  const std::string format = format_problem(
      printf_literal(guard.subject), {.cause = cause, .remedy = printf_literal(guard.remedy)});
  line("return d[0] ? refuse_overflow() : fluorite_refuse({}{});", c_string(format), numbers);
  close_if();
}

void CWriter::require_no_overflow() { line("if (d[0]) return refuse_overflow();"); }

}  // namespace fluorite
