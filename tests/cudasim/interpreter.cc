// Scheduling: lanes within a warp, warps within a block, and blocks over host threads.
#include <atomic>
#include <cfenv>
#include <chrono>
#include <cmath>
#include <mutex>
#include <numbers>
#include <optional>
#include <thread>

#include "counters.h"
#include "launch.h"

namespace cudasim {
namespace {

using Clock = std::chrono::steady_clock;

// Lanes of one warp that are at the same instruction.
struct Path {
  enum State : u8 { Ready, Yielded, AtCollective, AtBarrier };
  u32 pc, mask;
  State state;
};

struct ScheduledWarp : Warp {
  std::vector<Path> paths;
  u32 initialLanes;
};

struct Barrier {
  u32 arrived = 0, waiting = 0;  // sets of warps
  u32 threads = 0;               // 0: the whole block
  u32 voters = 0, votes = 0;
  const Instr* site = nullptr;
};

// Thrown to leave a block once an earlier one has faulted.
struct Abandoned {};

// Runs blocks one after another on one host thread.
class BlockRunner {
 public:
  BlockRunner(const Launch& launch, const Settings& settings, Counters* counters,
              const std::atomic<u64>& firstFault)
      : kernel(*launch.kernel),
        code(kernel.code.data()),
        settings(settings),
        firstFault(firstFault),
        block{&launch, {}, std::vector<u8>(launch.sharedBytes()), nullptr, counters},
        warps(launch.warpsPerBlock()),
        registers(warps.size() * kernel.registerRows),
        local(warps.size() * 32 * kernel.localBytes) {
    if (settings.checkRaces && warps.size() > 1)
      block.races = &races.emplace(launch.sharedBytes(), kernel.sharedGranule);
    for (u32 i = 0; i < warps.size(); i++) {
      ScheduledWarp& w = warps[i];
      w.files[0] = reinterpret_cast<u8*>(registers.data() + i * kernel.registerRows);
      w.files[1] = reinterpret_cast<u8*>(const_cast<Row*>(kernel.constants.data()));
      w.index = i;
      w.block = &block;
      w.local = local.data() + size_t(i) * 32 * kernel.localBytes;
      w.initialLanes = ~0u >> (32 - std::min<u64>(32, launch.block.count() - 32 * i));
      for (u32 lane = 0; lane < 32; lane++) {
        Dim3 id = launch.block.unflatten(32 * i + lane);
        w.threadId[0][lane] = id.x, w.threadId[1][lane] = id.y, w.threadId[2][lane] = id.z;
      }
    }
  }

  void run(u64 blockIndex) {
    reset(blockIndex);
    while (liveWarps) {
      bool progress = false;
      for (int i : Lanes{liveWarps & ~parkedWarps}) {
        runWarp(warps[i]);
        progress = true;
      }
      if (!progress) reportDeadlock();
    }
  }

 private:
  const Kernel& kernel;
  const Instr* code;
  const Settings& settings;
  const std::atomic<u64>& firstFault;
  Block block;
  std::vector<ScheduledWarp> warps;
  std::vector<Row> registers;
  std::vector<u8> local;
  std::optional<RaceDetector> races;
  Barrier barriers[16];
  u32 liveWarps = 0, parkedWarps = 0;
  u64 index = 0, backwardBranches = 0;
  Clock::time_point firstCheck;

  void reset(u64 blockIndex) {
    index = blockIndex;
    block.id = block.launch->grid.unflatten(index);
    poison(block.shared.data(), block.shared.size());
    poison(local.data(), local.size());
    if (races) races->barrier();
    std::fill(std::begin(barriers), std::end(barriers), Barrier{});
    liveWarps = ~0u >> (32 - warps.size());
    parkedWarps = backwardBranches = 0;
    for (ScheduledWarp& w : warps) {
      w.live = w.initialLanes;
      w.paths.assign(1, {0, w.live, Path::Ready});
      w.polls = w.copyGroup = 0;
      w.copies.clear();
      for (Ref row : kernel.undefinedRows) poison(w.cells(row), sizeof(Row));
    }
  }

  // Runs a warp until it exits, reaches a barrier, or yields because it may be spinning.
  void runWarp(ScheduledWarp& w) {
    for (;;) {
      Path* lowest = nullptr;
      for (Path& p : w.paths)
        if (p.state == Path::Ready && (!lowest || p.pc < lowest->pc)) lowest = &p;
      if (!lowest) {
        if (wakeCollectives(w)) continue;
        break;
      }
      // Take along all lanes at that pc, and note where the next ones are waiting.
      u32 pc = lowest->pc, mask = 0, meet = ~0u;
      std::erase_if(w.paths, [&](const Path& p) {
        if (p.state != Path::Ready && p.state != Path::AtCollective) return false;
        if (p.pc == pc)
          mask |= p.mask;
        else if (p.pc > pc)
          meet = std::min(meet, p.pc);
        return p.pc == pc;
      });
      if (block.counters)
        runPath<true>(w, pc, mask, meet);
      else
        runPath<false>(w, pc, mask, meet);
    }
    bool yielded = false;
    for (Path& p : w.paths)
      if (p.state == Path::Yielded) p.state = Path::Ready, yielded = true;
    if (yielded) return;
    if (w.live) return arrive(w);
    liveWarps &= ~(1u << w.index);
    for (Barrier& barrier : barriers)
      if (barrier.arrived) releaseIfComplete(barrier);
  }

  template <bool profiling>
  void runPath(ScheduledWarp& w, u32 pc, u32 active, u32 meet) {
    auto leave = [&](u32 at, u32 lanes, Path::State state = Path::Ready) {
      if (lanes) w.paths.push_back({at, lanes, state});
    };
    for (; pc < meet; pc++) {
      const Instr& in = code[pc];
      u32 mask = active;
      if (in.guard != noRef) mask &= w.predicateMask(in.guard) ^ -u32(in.guardNegated);
      if (in.flow == Flow::Collective && mask && missingLanes(w, in, mask, active))
        return leave(pc, active, Path::AtCollective);
      if constexpr (profiling) {
        block.counters->warpInstructions[int(in.unit)]++;
        block.counters->laneInstructions[int(in.unit)] +=
            std::popcount(in.flow == Flow::Next ? mask : active);
      }
      if (!mask) continue;
      if (in.run) [[likely]] {
        in.run(w, in, mask);
      } else if (in.flow == Flow::Branch) {
        bool yields = in.mode <= pc && loopShouldYield(w, in, mask);
        if (mask == active && !yields) {
          pc = in.mode - 1;
          continue;
        }
        leave(in.mode, mask, yields ? Path::Yielded : Path::Ready);
        return leave(pc + 1, active & ~mask);
      } else if (in.flow != Flow::Collective) {
        if (in.flow == Flow::Exit)
          w.live &= ~mask;
        else
          leave(pc, mask, Path::AtBarrier);
        return leave(pc + 1, active & ~mask);
      }
    }
    leave(pc, active);
  }

  bool loopShouldYield(Warp& w, const Instr& in, u32 mask) {
    constexpr u64 checkInterval = 1 << 14;
    if (++backwardBranches % checkInterval == 0) {
      if (firstFault < index) throw Abandoned{};
      if (backwardBranches == checkInterval) firstCheck = Clock::now();
      if (settings.timeoutSeconds &&
          std::chrono::duration<double>(Clock::now() - firstCheck).count() >
              settings.timeoutSeconds)
        w.fault(LaunchTimeout, in, *Lanes{mask},
                format("still looping after %lu s (CUDASIM_TIMEOUT)", settings.timeoutSeconds));
    }
    if (w.polls < 256) return false;
    w.polls = 0;
    return true;
  }

  // The live lanes that a collective instruction names but that are not `present`.
  static u32 missingLanes(const Warp& w, const Instr& in, u32 mask, u32 present) {
    const u32* members = w.cells(in.op[in.operands - 1]);
    u32 named = 0, strangers = 0;
    for (u32 lane = 0; lane < 32; lane++) {
      named |= members[lane] & -(mask >> lane & 1);
      strangers |= ~members[lane] & mask & 1u << lane;
    }
    if (strangers)
      w.fault(LaunchFailed, in, *Lanes{strangers}, "the thread is not in its own member mask");
    return named & w.live & ~present;
  }

  // Frees paths whose partners have since exited, or wait at another bar.warp.sync.
  bool wakeCollectives(ScheduledWarp& w) {
    u32 atWarpBarrier = 0;
    for (const Path& p : w.paths)
      if (p.state == Path::AtCollective && !code[p.pc].run) atWarpBarrier |= p.mask;
    bool woke = false;
    for (Path& p : w.paths) {
      if (p.state != Path::AtCollective) continue;
      const Instr& in = code[p.pc];
      if (missingLanes(w, in, guarded(w, p), in.run ? p.mask : atWarpBarrier)) continue;
      p = {p.pc + !in.run, p.mask, Path::Ready};
      woke = true;
    }
    return woke;
  }

  u32 guarded(const Warp& w, const Path& p) const {
    const Instr& in = code[p.pc];
    return in.guard == noRef ? p.mask
                             : p.mask & (w.predicateMask(in.guard) ^ -u32(in.guardNegated));
  }

  // Every live lane of the warp is waiting; that is only legal if all are at one barrier.
  void arrive(ScheduledWarp& w) {
    for (const Path& p : w.paths)
      if (p.state == Path::AtCollective)
        w.fault(LaunchFailed, code[p.pc], *Lanes{p.mask},
                format("warp deadlock: lanes %#010x of the member mask never arrive",
                       missingLanes(w, code[p.pc], guarded(w, p), p.mask)));
    auto argument = [&](const Path& p, int i) {
      return w.cells(code[p.pc].op[code[p.pc].dests + i])[*Lanes{p.mask}];
    };
    const Path& first = w.paths[0];
    const Instr& in = code[first.pc];
    u32 number = argument(first, 0), threads = argument(first, 1);
    if (number >= std::size(barriers) || threads % 32)
      w.fault(LaunchFailed, in, *Lanes{first.mask}, "bad barrier number or thread count");
    Barrier& barrier = barriers[number];
    auto diverged = [&](const Path& p, const Instr& other) {
      w.fault(LaunchFailed, code[p.pc], *Lanes{p.mask},
              format("barrier divergence: other threads wait at PTX line %u", other.line));
    };
    for (const Path& p : w.paths) {
      if (argument(p, 0) != number || (p.pc != first.pc && in.mode & Aligned)) diverged(p, in);
      barrier.voters += std::popcount(p.mask);
      barrier.votes += std::popcount(p.mask & w.predicateMask(code[p.pc].op[code[p.pc].dests + 2]));
    }
    if (barrier.arrived &&
        (barrier.threads != threads || (!threads && in.mode & Aligned && barrier.site != &in)))
      diverged(first, *barrier.site);
    barrier.site = &in;
    barrier.threads = threads;
    barrier.arrived |= 1u << w.index;
    if (in.mode & ArriveOnly) {
      resume(w, barrier);
    } else {
      barrier.waiting |= 1u << w.index;
      parkedWarps |= 1u << w.index;
    }
    releaseIfComplete(barrier);
  }

  // As on the hardware, threads that have exited are not waited for.
  void releaseIfComplete(Barrier& barrier) {
    if (barrier.threads ? std::popcount(barrier.arrived) * 32u < barrier.threads
                        : liveWarps & ~barrier.arrived)
      return;
    for (int i : Lanes{barrier.waiting}) resume(warps[i], barrier);
    parkedWarps &= ~barrier.waiting;
    barrier = {};
    if (races) races->barrier();
  }

  void resume(ScheduledWarp& w, const Barrier& barrier) {
    for (Path& p : w.paths) {
      if (const Instr& in = code[p.pc]; in.dests) {
        u32 result =
            in.mode & CountTrue
                ? barrier.votes
                : toCell(in.mode & AllTrue ? barrier.votes == barrier.voters : barrier.votes > 0);
        for (int lane : Lanes{p.mask}) w.cells(in.op[0])[lane] = result;
      }
      p = {p.pc + 1, p.mask, Path::Ready};
    }
  }

  [[noreturn]] void reportDeadlock() {
    const ScheduledWarp& w = warps[*Lanes{liveWarps}];
    w.fault(LaunchFailed, code[w.paths[0].pc], *Lanes{w.live},
            "barrier deadlock: every warp waits and no barrier is complete");
  }
};

// The first and last block, and one from each equal stretch between, at a varying position so
// that the sample does not fall in step with a dimension of the grid.
u64 sampledBlock(u64 i, u64 samples, u64 blocks) {
  if (samples == blocks || i == 0) return i;
  if (i + 1 == samples) return blocks - 1;
  u64 begin = __uint128_t(i) * blocks / samples, end = __uint128_t(i + 1) * blocks / samples;
  return begin + u64(std::fmod(i * std::numbers::phi, 1.0) * (end - begin));
}

// The client may have changed the rounding mode or switched subnormals off.
struct DefaultFloatEnvironment {
  fenv_t saved;
  DefaultFloatEnvironment() { fegetenv(&saved), fesetenv(FE_DFL_ENV); }
  ~DefaultFloatEnvironment() { fesetenv(&saved); }
};

template <class T>
void blendCells(T* __restrict to, const T* __restrict from, T mask) {
  for (T lane = 0; lane < 32; lane++) to[lane] ^= (to[lane] ^ from[lane]) & -(mask >> lane & 1);
}

}  // namespace

void Warp::blend(u32* to, const u32* from, u32 mask) { blendCells<u32>(to, from, mask); }
void Warp::blend(u64* to, const u64* from, u32 mask) { blendCells<u64>(to, from, mask); }

void Warp::fault(Status status, const Instr& in, int lane, const std::string& what) const {
  const Kernel& kernel = *block->launch->kernel;
  Dim3 thread{threadId[0][lane], threadId[1][lane], threadId[2][lane]};
  fail(status, format("kernel %s, PTX line %u, block %s, thread %s: %s\n    %s",
                      kernel.name.c_str(), in.line, block->id.text().c_str(), thread.text().c_str(),
                      what.c_str(), ptxLine(kernel.ptx, in.line).c_str()));
}

u64 execute(const Launch& launch, const Settings& settings, Counters* totals) {
  const u64 blocks = launch.grid.count(),
            samples = settings.sample ? std::min(settings.sample, blocks) : blocks;
  const u64 batch = std::clamp<u64>(samples / (settings.threads * 64), 1, 64);
  std::atomic<u64> next = 0, firstFault = ~0ull;
  std::optional<Error> fault;
  std::mutex lock;

  auto work = [&] {
    DefaultFloatEnvironment environment;
    u64 index = 0;
    auto record = [&](const Error& error) {
      std::lock_guard hold(lock);
      if (index < firstFault) firstFault = index, fault = error;
    };
    try {
      std::optional<Counters> counters;
      if (totals) counters.emplace(*launch.kernel);
      BlockRunner runner(launch, settings, totals ? &*counters : nullptr, firstFault);
      for (u64 i; (i = next.fetch_add(batch)) < samples;) {
        for (u64 end = std::min(i + batch, samples); i < end; i++) {
          index = sampledBlock(i, samples, blocks);
          if (firstFault < index) return;
          runner.run(index);
        }
      }
      std::lock_guard hold(lock);
      if (totals) totals->add(*counters);
    } catch (const Error& error) {
      record(error);
    } catch (const std::bad_alloc&) {
      record({OutOfMemory, "out of host memory"});
    } catch (Abandoned) {
    }
  };
  {
    std::vector<std::jthread> others;
    for (u64 i = 1; i < std::min(settings.threads, samples); i++) others.emplace_back(work);
    work();
  }
  if (fault) throw *fault;
  return samples;
}

}  // namespace cudasim
