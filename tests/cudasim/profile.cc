#include "profile.h"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>

namespace cudasim {
namespace {

double ratio(double part, double whole, double otherwise = 0) {
  return whole ? part / whole : otherwise;
}

class Report {
 public:
  Report(const Launch& launch, const Counters& c, u64 blocksRun, const Resources* resources,
         double hostSeconds)
      : launch(launch),
        c(c),
        resources(resources),
        hostSeconds(hostSeconds),
        blocks(launch.grid.count()),
        blocksRun(blocksRun),
        scale(double(blocks) / blocksRun) {
    for (int unit = int(Unit::Move); unit < unitCount; unit++) {
      instructions += c.warpInstructions[unit] * scale;
      lanes += c.laneInstructions[unit] * scale;
    }
    fmaShare = ratio(count({Unit::Fma32, Unit::FmaHalf, Unit::Fma64}), instructions);
    for (bool written : {false, true}) unique[written] = c.uniqueBytes(written, scale);
    resident = residentBlocks(launch.block.count(), launch.sharedBytes(),
                              resources ? resources->registers : 0, &occupancyLimit);
    occupancy = double(resident * launch.warpsPerBlock()) / h100::warpsPerSm;
    waves = ratio(blocks, resident * h100::sms);
    model();
  }

  std::string text() const {
    std::string out =
        format("cudasim: %s grid %s block %s shared %u B\n", launch.kernel->name.c_str(),
               launch.grid.text().c_str(), launch.block.text().c_str(), launch.sharedBytes());
    if (blocksRun < blocks)
      out += format("  sampled       %lu of %lu blocks: counts are scaled, RESULTS ARE INVALID\n",
                    blocksRun, blocks);
    out += format("  instructions  %.0f warp, %.1f%% FMA, %.1f%% of lanes active\n", instructions,
                  100 * fmaShare, 100 * ratio(lanes, 32 * instructions));
    auto traffic = [&](const char* name, const Counters::Traffic& t, const char* unit) {
      return format("  %-12s  %.0f requests, %.0f %s (ideal %.0f, %.1f%% efficient)", name,
                    t.requests * scale, t.cost * scale, unit, t.ideal * scale,
                    100 * ratio(t.ideal, t.cost, 1));
    };
    for (bool w : {false, true})
      if (c.global[w].requests)
        out += traffic(w ? "global store" : "global load", c.global[w], "sectors") +
               format(", %.0f unique B\n", unique[w]);
    for (bool w : {false, true})
      if (c.shared[w].requests)
        out += traffic(w ? "shared store" : "shared load", c.shared[w], "wavefronts") + "\n";
    if (c.local[0].requests || c.local[1].requests)
      out += format("  local         %.0f B loaded, %.0f B stored\n", c.local[0].cost * scale,
                    c.local[1].cost * scale);
    if (u32 line = worstLine(&Counters::Site::excessSectors))
      out += format("  uncoalesced   worst at PTX line %u: %s\n", line,
                    ptxLine(launch.kernel->ptx, line).c_str());
    if (u32 line = worstLine(&Counters::Site::excessWavefronts))
      out += format("  conflicts     worst at PTX line %u: %s\n", line,
                    ptxLine(launch.kernel->ptx, line).c_str());
    out += !resources
               ? "  registers     unknown (no answer from ptxas)\n"
               : format("  registers     %u, stack %u B, spill stores %u B, spill loads %u B\n",
                        resources->registers, resources->stackBytes, resources->spillStoreBytes,
                        resources->spillLoadBytes);
    out += format("  occupancy     %.0f%% (%u blocks per SM, limited by %s), %.2f waves\n",
                  100 * occupancy, resident, occupancyLimit, waves);
    out += format("  H100 model    >= %.2f us, limited by %s (a model, not a measurement;",
                  bound.microseconds, bound.name);
    for (const Term& term : terms)
      if (term.microseconds) out += format(" %s %.2f", term.name, term.microseconds);
    return out + ")\n";
  }

  std::string json() const {
    auto dims = [](const Dim3& d) { return format("[%u,%u,%u]", d.x, d.y, d.z); };
    std::string out = format(
        R"({"kernel":"%s","grid":%s,"block":%s,"shared_bytes":%u,"blocks_run":%lu,"results_valid":%s)",
        launch.kernel->name.c_str(), dims(launch.grid).c_str(), dims(launch.block).c_str(),
        launch.sharedBytes(), blocksRun, blocksRun == blocks ? "true" : "false");
    auto whole = [&](const std::string& key, double value, bool known = true) {
      out += ",\"" + key + "\":" + (known ? format("%.0f", value) : "null");
    };
    auto real = [&](const std::string& key, double value) {
      out += format(",\"%s\":%.6g", key.c_str(), value);
    };
    whole("warp_instructions", instructions);
    whole("lane_instructions", lanes);
    real("fma_share", fmaShare);
    real("active_lane_ratio", ratio(lanes, 32 * instructions));
    for (bool w : {false, true}) {
      std::string kind = w ? "store" : "load";
      auto traffic = [&](const std::string& prefix, const Counters::Traffic& t,
                         const std::string& unit) {
        whole(prefix + "_requests", t.requests * scale);
        whole(prefix + "_" + unit, t.cost * scale);
        whole(prefix + "_ideal_" + unit, t.ideal * scale);
        real(prefix + "_efficiency", ratio(t.ideal, t.cost, 1));
      };
      traffic("global_" + kind, c.global[w], "sectors");
      whole("global_" + kind + "_unique_bytes", unique[w]);
      traffic("shared_" + kind, c.shared[w], "wavefronts");
      whole("local_" + kind + "_bytes", c.local[w].cost * scale);
    }
    u32 uncoalesced = worstLine(&Counters::Site::excessSectors),
        conflicted = worstLine(&Counters::Site::excessWavefronts);
    whole("worst_coalescing_line", uncoalesced, uncoalesced);
    whole("worst_bank_conflict_line", conflicted, conflicted);
    Resources r = resources ? *resources : Resources{};
    whole("registers", r.registers, resources);
    whole("stack_bytes", r.stackBytes, resources);
    whole("spill_store_bytes", r.spillStoreBytes, resources);
    whole("spill_load_bytes", r.spillLoadBytes, resources);
    whole("blocks_per_sm", resident);
    real("occupancy", occupancy);
    real("waves", waves);
    for (const Term& term : terms) real(format("model_%s_us", term.name), term.microseconds);
    real("model_us", bound.microseconds);
    real("host_seconds", hostSeconds);
    return out +
           format(
               R"(,"occupancy_limit":"%s","model_limit":"%s","note":"model_* is a model, not a measurement"})"
               "\n",
               occupancyLimit, bound.name);
  }

 private:
  struct Term {
    const char* name;
    double microseconds;
  };

  const Launch& launch;
  const Counters& c;
  const Resources* resources;
  double hostSeconds;
  u64 blocks, blocksRun;
  double scale, instructions = 0, lanes = 0, fmaShare, unique[2], occupancy, waves;
  u32 resident;
  const char* occupancyLimit;
  std::vector<Term> terms;
  Term bound{};

  double count(std::initializer_list<Unit> units) const {
    double total = 0;
    for (Unit unit : units) total += c.warpInstructions[int(unit)] * scale;
    return total;
  }

  // The kernel lasts at least as long as the SM that gets the most blocks needs for them. Each
  // of an SM's four quarters issues one warp instruction a cycle, provided it has a warp.
  // Moves are left out because ptxas removes most of them. DRAM assumes a cold L2.
  void model() {
    u64 busiest = divideUp(blocks, h100::sms);
    double quarters =
        std::min<u64>(4, std::min<u64>(busiest, std::max(resident, 1u)) * launch.warpsPerBlock());
    auto onSm = [&](const char* name, double cycles) {
      terms.push_back({name, cycles / blocks * busiest / h100::clockHz * 1e6});
    };
    onSm("fp32", count({Unit::Fp32, Unit::Fma32, Unit::Half, Unit::FmaHalf}) / quarters);
    onSm("issue", (instructions - count({Unit::Move})) / quarters);
    onSm("fp64", count({Unit::Fp64, Unit::Fma64}) * 2 / quarters);
    onSm("sfu", count({Unit::Special}) * 8 / quarters);
    onSm("tensor", c.tensorSteps * scale * 2 / quarters);
    onSm("l1_shared", c.l1Cycles * scale);
    terms.push_back({"dram", (unique[0] + unique[1]) / h100::dramBytesPerSecond * 1e6});
    bound = *std::max_element(terms.begin(), terms.end(), [](const Term& a, const Term& b) {
      return a.microseconds < b.microseconds;
    });
  }

  u32 worstLine(u64 Counters::Site::* excess) const {
    auto worst =
        std::max_element(c.sites.begin(), c.sites.end(),
                         [&](const auto& a, const auto& b) { return a.*excess < b.*excess; });
    return (*worst).*excess ? launch.kernel->code[worst - c.sites.begin()].line : 0;
  }
};

}  // namespace

u32 residentBlocks(u32 threads, u32 sharedBytes, u32 registers, const char** limit) {
  u32 warps = divideUp(threads, 32);
  // Each quarter of an SM has its own registers, handed out 256 at a time.
  u32 warpsByRegisters =
      registers ? h100::registersPerSm / 4 / roundUp(registers * 32, 256) * 4 : ~0u;
  std::pair<u32, const char*> limits[] = {
      {h100::warpsPerSm / warps, "threads"},
      {h100::blocksPerSm, "blocks"},
      {warpsByRegisters / warps, "registers"},
      {h100::sharedPerSm / roundUp(u64(sharedBytes) + h100::sharedReservedPerBlock, 128),
       "shared memory"}};
  auto tightest = std::min_element(std::begin(limits), std::end(limits),
                                   [](auto& a, auto& b) { return a.first < b.first; });
  if (limit) *limit = tightest->second;
  return tightest->first;
}

void reportProfile(const std::string& destination, const Launch& launch, const Counters& counters,
                   u64 blocksRun, const Resources* resources, double hostSeconds) {
  Report report(launch, counters, blocksRun, resources, hostSeconds);
  if (destination == "1") return void(fputs(report.text().c_str(), stderr));
  // One appending write, so that several processes can share the file.
  std::string line = report.json();
  int file = open(destination.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666);
  if (file < 0 || write(file, line.data(), line.size()) < 0)
    fprintf(stderr, "cudasim: cannot write %s: %s\n", destination.c_str(), strerror(errno));
  if (file >= 0) close(file);
}

}  // namespace cudasim
