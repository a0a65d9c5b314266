#include "parser.h"

#include <cctype>
#include <charconv>

namespace cudasim {
namespace {

// In the order of enum Type.
constexpr struct {
  std::string_view name;
  u32 bytes;
} typeTable[] = {{"", 0},     {"pred", 4},   {"b8", 1},    {"b16", 2},   {"b32", 4}, {"b64", 8},
                 {"u8", 1},   {"u16", 2},    {"u32", 4},   {"u64", 8},   {"s8", 1},  {"s16", 2},
                 {"s32", 4},  {"s64", 8},    {"u16x2", 4}, {"s16x2", 4}, {"f16", 2}, {"f16x2", 4},
                 {"bf16", 2}, {"bf16x2", 4}, {"tf32", 4},  {"f32", 4},   {"f64", 8}};

bool isWordChar(char c) { return isalnum(u8(c)) || c == '_' || c == '$' || c == '%'; }

Space spaceNamed(std::string_view word) {
  if (word == ".reg") return Space::Reg;
  if (word == ".param") return Space::Param;
  if (word == ".local") return Space::Local;
  if (word == ".shared") return Space::Shared;
  if (word == ".global") return Space::Global;
  if (word == ".const") return Space::Const;
  return Space::Generic;
}

class Parser {
 public:
  explicit Parser(std::string_view text) : text(text) { advance(); }

  Syntax parseModule() {
    Syntax syntax;
    if (token != ".version") error("expected .version");
    while (!token.empty()) {
      if (skipAnnotation() || accept(".visible") || accept(".weak") || accept(".common")) continue;
      if (accept(".version")) {
        advance();
      } else if (accept(".target")) {
        do {
          if (token.starts_with("sm_")) std::from_chars(&token[3], token.end(), syntax.target);
          advance();
        } while (accept(","));
      } else if (accept(".address_size")) {
        if (integer() != 64) error("only 64-bit addresses are supported");
      } else {
        bool external = accept(".extern");
        if (token == ".entry" || token == ".func")
          parseFunction(syntax);
        else
          parseDeclarations(syntax.variables, external);
      }
    }
    return syntax;
  }

 private:
  std::string_view text, token;
  size_t position = 0;
  u32 line = 1;

  [[noreturn]] void error(const std::string& what) const {
    std::string near = token.empty() ? "the end of the text" : "'" + std::string(token) + "'";
    fail(InvalidPtx, format("PTX line %u: %s, at %s", line, what.c_str(), near.c_str()));
  }

  char peek(size_t ahead = 0) const {
    return position + ahead < text.size() ? text[position + ahead] : 0;
  }

  void skipTo(std::string_view end) {
    while (position < text.size() && !text.substr(position).starts_with(end))
      line += text[position++] == '\n';
  }

  void advance() {
    for (;;) {
      if (isspace(u8(peek()))) {
        line += text[position++] == '\n';
      } else if (peek() == '/' && peek(1) == '/') {
        skipTo("\n");
      } else if (peek() == '/' && peek(1) == '*') {
        skipTo("*/");
        position = std::min(position + 2, text.size());
      } else {
        break;
      }
    }
    size_t start = position;
    char first = peek();
    if (first) position++;
    if (first == '"') {
      skipTo("\"");
      position = std::min(position + 1, text.size());
    } else if (first == '.') {
      while (isWordChar(peek())) position++;
    } else if (isWordChar(first)) {
      bool decimal = isdigit(first) && !(first == '0' && isalpha(u8(peek())));
      for (;;) {
        bool exponentSign =
            decimal && (peek() == '-' || peek() == '+') && tolower(text[position - 1]) == 'e';
        if (isWordChar(peek()) || peek() == '.' || exponentSign)
          position++;
        else if (peek() == ':' && peek(1) == ':')
          position += 2;
        else
          break;
      }
    }
    token = text.substr(start, position - start);
  }

  bool accept(std::string_view expected) {
    if (token != expected) return false;
    advance();
    return true;
  }

  void expect(std::string_view expected) {
    if (!accept(expected)) error("expected '" + std::string(expected) + "'");
  }

  void skipPast(std::string_view end) {
    while (!token.empty() && token != end) advance();
    expect(end);
  }

  std::string_view name() {
    if (token.empty() || !isWordChar(token[0]) || isdigit(token[0])) error("expected a name");
    std::string_view result = token;
    advance();
    return result;
  }

  // Debug information and hints, which do not affect execution.
  bool skipAnnotation() {
    if (token == ".loc" || token == ".file") {
      skipTo("\n");
      advance();
    } else if (token == ".pragma") {
      skipPast(";");
    } else if (token == ".section") {
      skipPast("}");
    } else {
      return false;
    }
    return true;
  }

  Operand literal() {
    bool negative = accept("-");
    if (token.empty() || !isdigit(token[0])) error("expected a number");
    auto digits = [&](size_t skip, int base) {
      std::string_view body = token.substr(skip, token.size() - skip - token.ends_with('U'));
      u64 value = 0;
      auto result = std::from_chars(body.begin(), body.end(), value, base);
      if (result.ec != std::errc() || result.ptr != body.end()) error("malformed number");
      return value;
    };
    Operand result;
    char prefix = token.size() > 2 && token[0] == '0' ? tolower(token[1]) : 0;
    if (prefix == 'f') {
      result.kind = Operand::Float32;
      result.value = digits(2, 16) ^ u64(negative) << 31;
    } else if (prefix == 'd') {
      result.kind = Operand::Float64;
      result.value = digits(2, 16) ^ u64(negative) << 63;
    } else if (prefix != 'x' && token.find_first_of(".eE") != token.npos) {
      double value = 0;
      if (std::from_chars(token.begin(), token.end(), value).ptr != token.end())
        error("malformed number");
      result.kind = Operand::Float64;
      result.value = std::bit_cast<s64>(negative ? -value : value);
    } else {
      u64 value = prefix == 'x'   ? digits(2, 16)
                  : prefix == 'b' ? digits(2, 2)
                                  : digits(0, token[0] == '0' ? 8 : 10);
      result.kind = Operand::Integer;
      result.value = negative ? -value : value;
    }
    advance();
    return result;
  }

  s64 integer() {
    Operand number = literal();
    if (number.kind != Operand::Integer) error("expected an integer");
    return number.value;
  }

  s64 offset() { return accept("+") || token == "-" ? integer() : 0; }

  std::vector<Operand> operandsUntil(std::string_view end) {
    std::vector<Operand> items;
    if (accept(end)) return items;
    do items.push_back(operand());
    while (accept(","));
    expect(end);
    return items;
  }

  Operand operand() {
    Operand result;
    if (token == "-" || (!token.empty() && isdigit(token[0]))) return literal();
    if (token == "{" || token == "(") {
      std::string_view end = token == "{" ? "}" : ")";
      advance();
      result.kind = Operand::List;
      result.items = operandsUntil(end);
    } else if (accept("[")) {
      result = operand();
      if (result.kind == Operand::Integer)
        result.value += offset();
      else if (result.kind != Operand::Name)
        error("malformed address");
      result.kind = Operand::Address;
      if (token == ",") error("textures, surfaces and tensor maps are not supported");
      expect("]");
    } else {
      result.negated = accept("!");
      result.name = name();
      if (result.name == "generic" && accept("(")) {
        result.name = name();
        expect(")");
      }
      result.value = offset();
      if (accept("|")) return {.kind = Operand::Pair, .items = {result, operand()}};
    }
    return result;
  }

  // The part of a declaration before the name.
  Variable variableType() {
    Variable v;
    v.line = line;
    v.space = spaceNamed(token);
    if (v.space == Space::Generic) error("unsupported directive");
    advance();
    u32 lanes = 1;
    for (bool pointee = false; token.starts_with('.');) {
      if (accept(".align")) {
        u64 align = integer();
        if (!std::has_single_bit(align) || align > 1 << 20) error("bad alignment");
        if (!pointee) v.align = align;
        continue;
      }
      if (token == ".ptr")
        pointee = true;
      else if ((token == ".v2" || token == ".v4") && v.space != Space::Reg)
        lanes = token[2] - '0';
      else if (Type type = typeNamed(token.substr(1)); type != Type::None)
        v.type = type;
      else if (!pointee)
        error("unsupported declaration");
      advance();
    }
    if (v.type == Type::None) error("expected a type");
    v.bytes = sizeOf(v.type) * lanes;
    v.align = std::max<u32>(v.align, v.bytes);
    return v;
  }

  static void flatten(Operand item, std::vector<Operand>& out) {
    if (item.kind != Operand::List) return out.push_back(std::move(item));
    for (Operand& inner : item.items) flatten(std::move(inner), out);
  }

  Variable variable(Variable v) {
    v.name = name();
    if (accept("<")) {
      v.range = integer();
      expect(">");
    }
    bool unsized = false;
    while (accept("[")) {
      if (token == "]")
        unsized = true;
      else if (__builtin_mul_overflow(v.bytes, u64(integer()), &v.bytes) || v.bytes >> 40)
        error("array too large");
      expect("]");
    }
    if (accept("=")) flatten(operand(), v.initializer);
    u64 initialized = v.initializer.size() * sizeOf(v.type);
    if (unsized) v.bytes = roundUp(initialized, std::max<u64>(v.bytes, 1));
    if (initialized > v.bytes) error("too many initializers");
    return v;
  }

  void parseDeclarations(std::vector<Variable>& out, bool external) {
    Variable type = variableType();
    type.external = external;
    do out.push_back(variable(type));
    while (accept(","));
    expect(";");
  }

  void parseParameters(std::vector<Variable>& out) {
    if (!accept("(") || accept(")")) return;
    do out.push_back(variable(variableType()));
    while (accept(","));
    expect(")");
  }

  Dim3 dimensions() {
    Dim3 d{u32(integer())};
    if (accept(",")) d.y = integer();
    if (accept(",")) d.z = integer();
    return d;
  }

  void parseFunction(Syntax& syntax) {
    Function f;
    f.isKernel = token == ".entry";
    advance();
    parseParameters(f.results);
    f.name = name();
    parseParameters(f.parameters);
    while (token.starts_with('.')) {
      if (accept(".maxntid"))
        f.maxThreads = dimensions().count();
      else if (accept(".reqntid"))
        f.requiredBlock = dimensions();
      else if (accept(".minnctapersm") || accept(".maxnreg") || accept(".maxnctapersm"))
        integer();
      else if (!accept(".noreturn") && !skipAnnotation())
        error("unsupported directive");
    }
    if (accept(";")) return;
    expect("{");
    parseBody(f);
    syntax.functions.push_back(std::move(f));
  }

  void parseBody(Function& f) {
    f.scopes.emplace_back();
    for (int scope = 0; scope >= 0;) {
      if (skipAnnotation() || accept(";")) continue;
      if (accept("{")) {
        f.scopes.emplace_back().parent = scope;
        scope = f.scopes.size() - 1;
      } else if (accept("}")) {
        scope = f.scopes[scope].parent;
      } else if (token.starts_with('.')) {
        parseDeclarations(f.scopes[scope].variables, false);
      } else {
        parseStatement(f, scope);
      }
    }
  }

  void parseStatement(Function& f, u32 scope) {
    Statement s{.line = line, .scope = scope};
    if (accept("@")) {
      s.guardNegated = accept("!");
      s.guard = name();
    }
    s.opcode = name();
    if (!accept(":")) {
      s.operands = operandsUntil(";");
      f.body.push_back(std::move(s));
    } else if (accept(".branchtargets")) {
      f.scopes[scope].branchTables[s.opcode] = operandsUntil(";");
    } else if (token == ".callprototype" || token == ".calltargets") {
      error("indirect calls are not supported");
    } else {
      f.scopes[scope].labels[s.opcode] = f.body.size();
    }
  }
};

}  // namespace

Type typeNamed(std::string_view name) {
  for (size_t i = 1; i < std::size(typeTable); i++)
    if (typeTable[i].name == name) return Type(i);
  return Type::None;
}

u32 sizeOf(Type type) { return typeTable[int(type)].bytes; }

u64 Operand::bitsAs(Type type) const {
  if (type == Type::Pred) return value ? ~0u : 0;
  if (type == Type::F32 && kind == Float64)
    return std::bit_cast<u32>(float(std::bit_cast<double>(value)));
  if (type == Type::F32 && kind == Integer) return std::bit_cast<u32>(float(value));
  if (type == Type::F64 && kind == Float32)
    return std::bit_cast<u64>(double(std::bit_cast<float>(u32(value))));
  if (type == Type::F64 && kind == Integer) return std::bit_cast<u64>(double(value));
  return value;
}

Syntax parsePtx(std::string_view text) { return Parser(text).parseModule(); }

std::string ptxLine(std::string_view text, u32 line) {
  std::string result;
  size_t at = 0;
  for (; at < text.size() && line > 1; at++) line -= text[at] == '\n';
  for (; at < text.size() && text[at] != '\n'; at++) {
    if (!isspace(u8(text[at])))
      result += text[at];
    else if (!result.empty() && result.back() != ' ')
      result += ' ';
  }
  return result;
}

}  // namespace cudasim
