#include <fmt/format.h>

#include <map>
#include <set>

#include "compiler/explain/phrases.h"
#include "compiler/files.h"
#include "compiler/processes.h"

namespace fluorite {
namespace {

// Graphviz reads markup in a label, and then expands such escapes as \N.
std::string escaped(const std::string& text) {
  constexpr size_t kLongest = 60;
  static const std::map<char, std::string> kEscapes = {
      {'&', "&amp;"}, {'<', "&lt;"}, {'>', "&gt;"}, {'"', "&quot;"}, {'\\', "\\\\"}};
  std::string result;
  for (size_t k = 0; k < text.size(); ++k) {
    const bool continues_character = (text[k] & 0xc0) == 0x80;
    if (k >= kLongest && !continues_character) return result + "…";
    result += kEscapes.contains(text[k]) ? kEscapes.at(text[k]) : std::string(1, text[k]);
  }
  return result.empty() ? " " : result;  // It refuses an empty element.
}

std::string bold(const std::string& text) { return "<b>" + escaped(text) + "</b>"; }

std::string faint(const std::string& text) {
  return R"(<font color="gray35" point-size="9">)" + escaped(text) + "</font>";
}

std::string row(const std::string& cell) {
  return R"(<tr><td align="left">)" + cell + "</td></tr>";
}

std::string kernel_label(const Report& kernel, size_t number) {
  std::string rows = row(bold(fmt::format("#{} {}", number, phrase::text(kernel["kind"]))));
  for (const Report& condition : kernel["runs"])
    rows += row("<i>" + escaped(phrase::text(condition)) + "</i>");
  for (size_t k = 0; k < kernel["nodes"].size(); ++k) {
    rows += row(escaped(phrase::text(kernel["operators"][k]) + "  ") +
                faint(phrase::text(kernel["nodes"][k])));
  }
  for (const Report& schedule : kernel["schedules"]) {
    const std::string text = phrase::text(schedule);
    rows += row(faint(text.substr(0, text.find('('))));
  }
  rows += row(faint(phrase::quantity(kernel["flops"]["typical"], "FLOP") + ", " +
                    phrase::quantity(kernel["bytes"]["typical"], "B")));
  return R"(<table border="0" cellspacing="0" cellpadding="1">)" + rows + "</table>";
}

// Kernels and ports are the boxes, and the buffers between them the arrows. Weights are left out.
class Drawing {
 public:
  explicit Drawing(const Report& report) {
    for (const Report& input : report["inputs"]) writers_[input["buffer"]].insert(add_port(input));
    for (const Report& step : report["control_flow"]) {
      if (step.contains("move"))
        handed_from_[step["to"]["buffer"]].insert(step["move"]["buffer"].get<BufferId>());
    }
    for (const Report& refusal : report["refused_fusions"]) {
      reasons_[refusal["buffer"]] = phrase::text(refusal["reason"]);
    }

    std::vector<std::string> boxes;
    for (const Report& kernel : report["kernels"]) {
      boxes.push_back(add_kernel(kernel, boxes.size()));
      for (const Report& buffer : kernel["writes"]) writers_[buffer["buffer"]].insert(boxes.back());
    }
    for (size_t k = 0; k < boxes.size(); ++k) {
      for (const Report& buffer : report["kernels"][k]["reads"]) add_arrows(buffer, boxes[k]);
    }
    for (const Report& output : report["outputs"]) add_arrows(output, add_port(output));
  }

  std::string dot() const {
    return R"(digraph fluorite {
node [shape=box, style="rounded,filled", color=gray40, fontname=Helvetica, fontsize=11]
edge [color=gray40, fontname=Helvetica, fontsize=10]
)" + statements_ +
           "}\n";
  }

 private:
  std::string add_box(const std::string& label, std::string_view color) {
    const std::string id = fmt::format("box{}", box_count_++);
    statements_ += fmt::format("{} [fillcolor=\"{}\", label=<{}>]\n", id, color, label);
    return id;
  }

  std::string add_port(const Report& port) {
    ports_.insert(port["buffer"].get<BufferId>());
    return add_box(bold(phrase::text(port["name"])) + "<br/>" + faint(phrase::type(port)), "white");
  }

  std::string add_kernel(const Report& kernel, size_t number) {
    static const std::map<std::string, std::string_view> kColors = {{"gather", "#dbeafe"},
                                                                    {"reduce", "#dcfce7"},
                                                                    {"contract", "#ffedd5"},
                                                                    {"irregular", "#f3e8ff"}};
    return add_box(kernel_label(kernel, number), kColors.at(kernel["kind"]));
  }

  // Through any hand-overs of memory, as between the turns of a loop.
  std::set<std::string> sources_of(BufferId buffer) {
    std::set<std::string> boxes;
    std::set<BufferId> seen;
    for (std::vector<BufferId> pending = {buffer}; !pending.empty();) {
      const BufferId next = pending.back();
      pending.pop_back();
      if (!seen.insert(next).second) continue;
      boxes.insert(writers_[next].begin(), writers_[next].end());
      pending.insert(pending.end(), handed_from_[next].begin(), handed_from_[next].end());
    }
    return boxes;
  }

  void add_arrows(const Report& buffer, const std::string& reader) {
    const BufferId id = buffer["buffer"];
    std::string label = " ";
    if (!ports_.contains(id)) {
      label = escaped(" " + phrase::text(buffer["name"])) + R"(<br align="left"/>)" +
              faint(" " + phrase::type(buffer)) + R"(<br align="left"/>)";
    }
    for (const std::string& source : sources_of(id)) {
      statements_ += fmt::format("{} -> {} [label=<{}>, labeltooltip=\"{}\"]\n", source, reader,
                                 label, reasons_[id]);
    }
  }

  std::string statements_;
  size_t box_count_ = 0;
  std::set<BufferId> ports_;
  std::map<BufferId, std::set<std::string>> writers_;
  std::map<BufferId, std::set<BufferId>> handed_from_;
  std::map<BufferId, std::string> reasons_;  // Our own words, which need no escaping.
};

}  // namespace

void draw_as_svg(const Report& report, const std::filesystem::path& file) {
  const TemporaryFolder folder;
  write_file(folder / "graph.dot", Drawing(report).dot());
  run_in_workers({{.subject = "drawing the graph",
                   .work = [&] { become({"dot", "-Tsvg", "-O", "graph.dot"}, folder.path()); },
                   .remedy = "install Graphviz, and put its 'dot' on PATH"}});
  write_file(file, read_file(folder / "graph.dot.svg"));
}

}  // namespace fluorite
