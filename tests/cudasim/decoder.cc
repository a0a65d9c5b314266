#include "decoder.h"

#include <charconv>
#include <utility>

namespace cudasim {
namespace {

bool isWide(Type type) { return sizeOf(type) == 8; }

std::string quoted(std::string_view name) { return "'" + std::string(name) + "'"; }

// Whether `name` is the variable or, for %r<N>, one of its members.
bool matches(const Variable& v, std::string_view name, u32& index) {
  index = 0;
  if (!v.range) return name == v.name;
  if (!name.starts_with(v.name)) return false;
  auto parsed = std::from_chars(name.begin() + v.name.size(), name.end(), index);
  return parsed.ec == std::errc() && parsed.ptr == name.end() && index < v.range;
}

u64 place(const Variable& v, u64& top, u64 limit, const char* what) {
  u64 offset = roundUp(top, v.align);
  top = offset + v.bytes;
  if (top > limit)
    fail(InvalidPtx, format("PTX line %u: more than %lu bytes of %s", v.line, limit, what));
  return offset;
}

void trap(Warp& w, const Instr& in, u32 mask) {
  w.fault(Status(in.mode), in, *Lanes{mask}, in.mode == AssertFailed ? "assertion failed" : "trap");
}

}  // namespace

Kernel Decoder::decode(std::string_view ptx, const Syntax& syntax, const Function& entry,
                       const GlobalAddresses& globals) {
  Decoder d(syntax, globals);
  Kernel& kernel = d.kernel;
  kernel.name = entry.name;
  kernel.ptx = ptx;
  kernel.maxThreads = std::min(entry.maxThreads, 1024u);
  kernel.requiredBlock = entry.requiredBlock;
  for (bool wide : {false, true}) d.dynamicSharedBase[wide] = d.newConstant(0, wide);

  Instance top{&entry, nullptr};
  u64 parameterBytes = 0;
  for (const Variable& v : entry.parameters) {
    u32 offset = place(v, parameterBytes, 4096, "kernel parameters");
    kernel.parameters.push_back({offset, u32(v.bytes)});
    top.symbols[{&v, 0}] = {Space::Param, v.type, offset};
  }
  kernel.parameterBytes = parameterBytes;
  d.decodeFunction(top);
  kernel.code.push_back({.flow = Flow::Exit});

  kernel.localBytes = roundUp(kernel.localBytes, 4);
  kernel.staticSharedBytes = roundUp(kernel.staticSharedBytes, d.dynamicSharedAlign);
  for (bool wide : {false, true})
    d.setConstant(d.dynamicSharedBase[wide], kernel.staticSharedBytes, wide);
  orderBlocks(kernel.code);
  allocateRegisters(kernel, d.registers);
  return std::move(kernel);
}

void Decoder::reject(const std::string& why) const {
  fail(InvalidPtx,
       format("kernel %s, PTX line %u: unsupported instruction %s%s%s\n    %s", kernel.name.c_str(),
              statement->line, quoted(statement->opcode).c_str(), why.empty() ? "" : ": ",
              why.c_str(), ptxLine(kernel.ptx, statement->line).c_str()));
}

// Modifiers

bool Decoder::flag(std::string_view modifier) {
  auto found = std::find(modifiers.begin(), modifiers.end(), modifier);
  if (found == modifiers.end()) return false;
  modifiers.erase(found);
  return true;
}

int Decoder::choice(std::initializer_list<std::string_view> options) {
  for (size_t i = 0; i < options.size(); i++)
    if (flag(options.begin()[i])) return i;
  return -1;
}

void Decoder::ignoreFlags(std::string_view prefix) {
  std::erase_if(modifiers, [&](std::string_view m) { return m.starts_with(prefix); });
}

Type Decoder::peekType() const {
  for (std::string_view m : modifiers)
    if (Type t = typeNamed(m); t != Type::None) return t;
  return Type::None;
}

Type Decoder::type() {
  for (std::string_view m : modifiers)
    if (Type t = typeNamed(m); t != Type::None && flag(m)) return t;
  reject();
}

Space Decoder::space() {
  constexpr Space spaces[] = {Space::Generic, Space::Global, Space::Shared,
                              Space::Shared,  Space::Local,  Space::Const,
                              Space::Param,   Space::Param,  Space::Param};
  return spaces[1 + choice({"global", "shared", "shared::cta", "local", "const", "param",
                            "param::entry", "param::func"})];
}

// Names

const Decoder::Symbol* Decoder::lookUp(std::string_view name) {
  auto search = [&](const std::vector<Variable>& variables) -> const Symbol* {
    for (const Variable& v : variables)
      if (u32 index; matches(v, name, index)) return symbolFor(v, index);
    return nullptr;
  };
  const Function& f = *instance->function;
  for (int scope = statement->scope; scope >= 0; scope = f.scopes[scope].parent)
    if (const Symbol* found = search(f.scopes[scope].variables)) return found;
  for (const auto* variables : {&f.parameters, &f.results, &syntax.variables})
    if (const Symbol* found = search(*variables)) return found;
  return nullptr;
}

const Decoder::Symbol* Decoder::symbolFor(const Variable& v, u32 index) {
  auto [entry, isNew] = instance->symbols.try_emplace({&v, index}, Symbol{v.space, v.type, 0});
  Symbol& symbol = entry->second;
  if (!isNew) return &symbol;
  if (v.space == Space::Reg) {
    symbol.value = newRegister(v.type);
  } else if (v.space == Space::Shared && v.external) {
    symbol.dynamicShared = true;
    dynamicSharedAlign = std::max(dynamicSharedAlign, v.align);
  } else if (v.space == Space::Shared) {
    if (!sharedOffsets.contains(&v)) {
      u64 top = kernel.staticSharedBytes;
      sharedOffsets[&v] = place(v, top, h100::sharedDefaultLimit, "static shared memory");
      kernel.staticSharedBytes = top;
    }
    symbol.value = sharedOffsets[&v];
  } else if (auto global = globals.find(v.name); global != globals.end()) {
    symbol.value = global->second;
  } else {
    reject("no storage for " + quoted(v.name));
  }
  return &symbol;
}

Ref Decoder::symbolAddress(const Symbol& symbol, bool wide) {
  if (!wide && symbol.value >> 32) reject("32-bit address of a .global or .const variable");
  return symbol.dynamicShared ? dynamicSharedBase[wide]
                              : constant(symbol.value, wide ? Type::B64 : Type::B32);
}

// Operands

Ref Decoder::newRegister(Type type, bool scratch) {
  registers.push_back({isWide(type), scratch});
  return registers.size() - 1;
}

Ref Decoder::scratch(Type type) { return newRegister(type, true); }

Ref Decoder::carry() { return carryFlag != noRef ? carryFlag : carryFlag = newRegister(Type::B32); }

void Decoder::setConstant(Ref ref, u64 bits, bool wide) {
  u8* cells = reinterpret_cast<u8*>(kernel.constants.data()) + (ref & ~constantBit);
  for (int lane = 0; lane < 32; lane++) memcpy(cells + (lane << (2 + wide)), &bits, 4 << wide);
}

Ref Decoder::newConstant(u64 bits, bool wide) {
  Ref ref = constantBit | kernel.constants.size() * sizeof(Row);
  kernel.constants.resize(kernel.constants.size() + 1 + wide);
  setConstant(ref, bits, wide);
  return ref;
}

Ref Decoder::constant(u64 bits, Type type) {
  Ref& ref = constantRefs[isWide(type)][bits];
  return ref ? ref : ref = newConstant(bits, isWide(type));
}

const Operand& Decoder::operand(size_t i) {
  if (i >= operandCount()) reject("too few operands");
  operandsUsed = std::max(operandsUsed, i + 1);
  return statement->operands[i];
}

std::span<const Operand> Decoder::elements(size_t i, size_t count) {
  const Operand& o = operand(i);
  auto items = o.kind == Operand::List ? std::span(o.items) : std::span(&o, 1);
  if (items.size() != count) reject(format("operand %zu should have %zu elements", i + 1, count));
  return items;
}

u32 Decoder::immediate(size_t i) {
  if (operand(i).kind != Operand::Integer) reject("expected an integer");
  return operand(i).value;
}

bool Decoder::isPredicate(const Operand& o) {
  const Symbol* symbol = o.kind == Operand::Name ? lookUp(o.name) : nullptr;
  return symbol && symbol->type == Type::Pred;
}

Ref Decoder::source(const Operand& o, Type type) {
  if (o.kind == Operand::Integer || o.kind == Operand::Float32 || o.kind == Operand::Float64)
    return constant(o.bitsAs(type), type);
  if (o.kind != Operand::Name) reject("unexpected kind of operand");
  const Symbol* symbol = lookUp(o.name);
  if (!symbol) {
    Ref special = specialRegister(*this, o.name, type);
    return special != noRef ? special : (reject("unknown name " + quoted(o.name)), noRef);
  }
  Ref ref = symbol->space == Space::Reg ? symbol->value : symbolAddress(*symbol, isWide(type));
  if (symbol->space == Space::Reg && isWide(symbol->type) != isWide(type)) {
    if (isWide(type)) reject(quoted(o.name) + " is too narrow");
    ref = compute(lanewise([](u64 a) { return u32(a); }), type, {ref});
  }
  if (o.value) {
    Handler add = isWide(type) ? lanewise([](u64 a, u64 b) { return a + b; })
                               : lanewise([](u32 a, u32 b) { return a + b; });
    ref = compute(add, type, {ref, constant(o.value, type)});
  }
  return o.negated ? compute(lanewise([](u32 a) { return ~a; }), type, {ref}) : ref;
}

Ref Decoder::dest(const Operand& o, Type type) {
  if (o.kind == Operand::Name && o.name == "_") return scratch(type);
  const Symbol* symbol = o.kind == Operand::Name ? lookUp(o.name) : nullptr;
  if (!symbol || symbol->space != Space::Reg) reject("the destination is not a declared register");
  if (isWide(symbol->type) == isWide(type)) return symbol->value;
  if (isWide(type)) reject(quoted(o.name) + " is too narrow");
  widenings.push_back({Ref(symbol->value), scratch(type), isSigned(type)});
  return widenings.back().from;
}

Decoder::Address Decoder::address(const Operand& o, Space space) {
  if (o.kind != Operand::Address) reject("expected an address");
  if (o.name.empty()) return {constant(0, Type::B64), true, o.value, space};
  const Symbol* symbol = lookUp(o.name);
  if (!symbol) reject("unknown name " + quoted(o.name));
  if (symbol->space != Space::Reg)
    return {symbolAddress(*symbol, true), true, o.value, symbol->space};
  if (space == Space::Param && instance->caller) space = Space::Frame;
  return {Ref(symbol->value), isWide(symbol->type), o.value, space};
}

// Emitting

Instr& Decoder::emit(Handler run, const std::vector<Ref>& dests, const std::vector<Ref>& sources) {
  Instr in{.run = run,
           .guard = guard,
           .guardNegated = guardNegated,
           .dests = u8(dests.size()),
           .line = statement->line};
  if (dests.size() + sources.size() > std::size(in.op)) reject("too many operands");
  for (Ref r : dests) in.op[in.operands++] = r;
  for (Ref r : sources) in.op[in.operands++] = r;
  return kernel.code.emplace_back(in);
}

Ref Decoder::compute(Handler run, Type result, const std::vector<Ref>& sources) {
  return emit(run, {scratch(result)}, sources).op[0];
}

Instr& Decoder::simple(Handler run, Type result, std::initializer_list<Type> types,
                       std::initializer_list<Ref> extra) {
  if (!run) reject();
  std::vector<Ref> sources;
  for (Type type : types) sources.push_back(source(sources.size() + 1, type));
  sources.insert(sources.end(), extra);
  return emit(run, {dest(0, result)}, sources);
}

// Functions and control flow

void Decoder::decodeFunction(Instance& inlined) {
  const Function& f = *inlined.function;
  Instance* outer = std::exchange(instance, &inlined);
  u64 outerFrameTop = frameTop;
  for (const Scope& scope : f.scopes) {
    for (const Variable& v : scope.variables) {
      if (v.space != Space::Local && v.space != Space::Param) continue;
      Space space = v.space == Space::Local ? Space::Local : Space::Frame;
      inlined.symbols[{&v, 0}] = {space, v.type, place(v, frameTop, 512 << 10, "local memory")};
    }
  }
  kernel.localBytes = std::max<u64>(kernel.localBytes, frameTop);

  std::vector<u32> starts;
  for (const Statement& s : f.body) {
    starts.push_back(kernel.code.size());
    decodeStatement(s);
  }
  starts.push_back(kernel.code.size());
  for (auto [pc, target] : inlined.branches) kernel.code[pc].mode = starts[target];
  frameTop = outerFrameTop;
  instance = outer;
}

void Decoder::decodeStatement(const Statement& s) {
  statement = &s;
  modifiers.clear();
  size_t dot = s.opcode.find('.');
  opcode = s.opcode.substr(0, dot);
  while (dot != s.opcode.npos) {
    size_t begin = dot + 1;
    dot = s.opcode.find('.', begin);
    modifiers.push_back(s.opcode.substr(begin, dot - begin));
  }
  operandsUsed = 0;
  guard = noRef;
  guardNegated = s.guardNegated;
  if (!s.guard.empty()) {
    if (!isPredicate({.name = s.guard})) reject("the guard is not a predicate");
    guard = lookUp(s.guard)->value;
  }
  if (opcode == "call") return decodeCall();

  size_t first = kernel.code.size();
  unit = Unit::Int;
  if (!(decodeControl() || decodeMemory(*this) || decodeConvert(*this) || decodeCompare(*this) ||
        decodeWarp(*this) || decodeMatrix(*this) || decodeFloat(*this) || decodeInteger(*this)))
    reject();
  if (!modifiers.empty()) reject("modifier ." + std::string(modifiers[0]));
  if (operandsUsed < operandCount()) reject("too many operands");
  for (const Widening& w : std::exchange(widenings, {}))
    emit(w.isSigned ? lanewise([](s32 a) { return s64(a); })
                    : lanewise([](u32 a) { return u64(a); }),
         {w.to}, {w.from});
  if (first < kernel.code.size()) kernel.code[first].unit = unit;
}

u32 Decoder::labelIndex(const Operand& label) const {
  const std::vector<Scope>& scopes = instance->function->scopes;
  for (int scope = statement->scope; scope >= 0; scope = scopes[scope].parent)
    if (auto found = scopes[scope].labels.find(label.name); found != scopes[scope].labels.end())
      return found->second;
  reject("unknown label " + quoted(label.name));
}

void Decoder::branchTo(u32 statementIndex) {
  instance->branches.push_back({kernel.code.size(), statementIndex});
  emit(nullptr, {}, {}).flow = Flow::Branch;
}

bool Decoder::decodeControl() {
  if (opcode == "bra") {
    branchTo(labelIndex(operand(0)));
  } else if (opcode == "ret" && instance->caller) {
    branchTo(instance->function->body.size());
  } else if (opcode == "ret" || opcode == "exit") {
    emit(nullptr, {}, {}).flow = Flow::Exit;
  } else if (opcode == "trap") {
    emit(trap, {}, {}).mode = LaunchFailed;
  } else if (opcode == "brx" && flag("idx") && guard == noRef) {
    const auto& tables = instance->function->scopes[statement->scope].branchTables;
    auto table = tables.find(operand(1).name);
    if (table == tables.end()) reject("unknown branch table");
    u32 index = 0;
    for (const Operand& label : table->second) {
      guard = compute(lanewise([](u32 a, u32 b) { return a == b; }), Type::Pred,
                      {source(0, Type::U32), constant(index++)});
      branchTo(labelIndex(label));
      guard = noRef;
    }
    emit(trap, {}, {}).mode = LaunchFailed;
  } else {
    return false;
  }
  flag("uni");
  unit = Unit::Control;
  return true;
}

void Decoder::decodeCall() {
  size_t at = operand(0).kind == Operand::List;
  std::string_view name = operand(at).name;
  if (name == "__assertfail") {
    emit(trap, {}, {}).mode = AssertFailed;
    return;
  }
  auto callee = std::find_if(syntax.functions.begin(), syntax.functions.end(),
                             [&](const Function& f) { return f.name == name && !f.isKernel; });
  if (callee == syntax.functions.end())
    reject("function " + quoted(name) + " is not defined in this module");
  for (const Instance* i = instance; i; i = i->caller)
    if (i->function == &*callee) reject("recursion in " + quoted(name));

  // The callee's parameters and results are the caller's own variables.
  Instance inlined{&*callee, instance};
  auto bind = [&](const std::vector<Variable>& formals, size_t position) {
    if (formals.empty()) return;
    auto actuals = elements(position, formals.size());
    for (size_t i = 0; i < formals.size(); i++) {
      const Symbol* actual = lookUp(actuals[i].name);
      if (!actual || actual->space != Space::Frame || formals[i].space != Space::Param)
        reject("arguments must be .param variables");
      inlined.symbols[{&formals[i], 0}] = *actual;
    }
  };
  bind(callee->results, 0);
  bind(callee->parameters, at + 1);
  if (guard != noRef) {
    guardNegated = !guardNegated;
    branchTo(statement - instance->function->body.data() + 1);
  }
  decodeFunction(inlined);
}

}  // namespace cudasim
