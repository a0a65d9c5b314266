// Passes over decoded code: block order for reconvergence, and register packing for cache locality.
#include <numeric>
#include <queue>

#include "kernel.h"

namespace cudasim {
namespace {

constexpr int none = -1;

struct BasicBlock {
  u32 begin, end;
  int taken = none, next = none;
};

std::vector<BasicBlock> findBlocks(const std::vector<Instr>& code) {
  std::vector<int> blockAt(code.size() + 1, none);
  blockAt[0] = 0;
  for (u32 pc = 0; pc < code.size(); pc++) {
    if (code[pc].flow == Flow::Branch) blockAt[code[pc].mode] = 0;
    if (code[pc].flow == Flow::Branch || code[pc].flow == Flow::Exit) blockAt[pc + 1] = 0;
  }
  std::vector<BasicBlock> blocks;
  for (u32 pc = 0; pc < code.size(); pc++) {
    if (blockAt[pc] != none) {
      blockAt[pc] = blocks.size();
      blocks.push_back({pc, pc});
    }
    blocks.back().end++;
  }
  for (BasicBlock& block : blocks) {
    const Instr& last = code[block.end - 1];
    if (last.flow == Flow::Branch) block.taken = blockAt[last.mode];
    if (last.guard != noRef || (last.flow != Flow::Branch && last.flow != Flow::Exit))
      block.next = blockAt[block.end];
  }
  return blocks;
}

// Sorts blocks topologically, keeping each loop contiguous with a single back edge at its end.
class BlockSorter {
 public:
  std::vector<int> order;

  explicit BlockSorter(std::vector<BasicBlock>& blocks) : blocks(blocks) {
    std::vector<int> all(blocks.size());
    std::iota(all.begin(), all.end(), 0);
    sortRegion(all, 0);
  }

 private:
  static constexpr int unvisited = -1, finished = INT32_MAX;
  std::vector<BasicBlock>& blocks;
  std::vector<int> number;

  // Strongly connected components of the region without its edges into `entry`, each with its
  // own entry last, in reverse topological order.
  std::vector<std::vector<int>> components(const std::vector<int>& region, int entry) {
    struct Visit {
      int block, low, edge;
    };
    number.resize(blocks.size(), finished);
    for (int b : region) number[b] = unvisited;
    std::vector<std::vector<int>> found;
    std::vector<int> open{entry};
    std::vector<Visit> path{{entry, 0, 0}};
    int visits = number[entry] = 0;
    while (!path.empty()) {
      Visit& top = path.back();
      if (top.edge < 2) {
        int to = top.edge++ ? blocks[top.block].next : blocks[top.block].taken;
        if (to == none || to == entry) continue;
        if (number[to] != unvisited) {
          top.low = std::min(top.low, number[to]);
        } else {
          open.push_back(to);
          path.push_back({to, number[to] = ++visits, 0});
        }
        continue;
      }
      Visit done = top;
      path.pop_back();
      if (done.low < number[done.block]) {
        path.back().low = std::min(path.back().low, done.low);
        continue;
      }
      for (found.emplace_back(); number[done.block] != finished; open.pop_back()) {
        found.back().push_back(open.back());
        number[open.back()] = finished;
      }
    }
    return found;
  }

  void sortRegion(std::vector<int> region, int entry) {
    std::vector<int*> backEdges;
    for (int b : region)
      for (int* edge : {&blocks[b].taken, &blocks[b].next})
        if (*edge == entry) backEdges.push_back(edge);
    if (backEdges.size() > 1) {
      for (int* edge : backEdges) *edge = blocks.size();
      region.push_back(blocks.size());
      blocks.push_back({0, 0, none, entry});
    }
    auto found = components(region, entry);
    for (auto component = found.rbegin(); component != found.rend(); ++component) {
      if (component->size() == 1)
        order.push_back(component->back());
      else
        sortRegion(*component, component->back());
    }
  }
};

struct LiveRange {
  u32 first = ~0u, last = 0;
  bool undefined = false;
  void cover(u32 pc) { first = std::min(first, pc), last = std::max(last, pc); }
};

std::vector<LiveRange> liveRanges(const std::vector<Instr>& code,
                                  const std::vector<VirtualRegister>& registers) {
  std::vector<BasicBlock> blocks = findBlocks(code);
  std::vector<LiveRange> ranges(registers.size());
  std::vector<std::vector<int>> predecessors(blocks.size()), readIn(registers.size()),
      writtenIn(registers.size());
  for (int b = 0; b < int(blocks.size()); b++) {
    for (int to : {blocks[b].taken, blocks[b].next})
      if (to != none) predecessors[to].push_back(b);
    for (u32 pc = blocks[b].begin; pc < blocks[b].end; pc++) {
      auto touch = [&](Ref r, bool overwrites) {
        if (r & constantBit) return;
        ranges[r].cover(pc);
        if (registers[r].scratch || (!writtenIn[r].empty() && writtenIn[r].back() == b)) return;
        (overwrites ? writtenIn : readIn)[r].push_back(b);
      };
      const Instr& in = code[pc];
      touch(in.guard, false);
      for (int i = in.operands - 1; i >= 0; i--) touch(in.op[i], i < in.dests && in.guard == noRef);
    }
  }
  // Walk back from each read to the writes that reach it.
  std::vector<Ref> writes(blocks.size(), noRef), seen(blocks.size(), noRef);
  for (Ref r = 0; r < registers.size(); r++) {
    for (int b : writtenIn[r]) writes[b] = r;
    for (std::vector<int>& work = readIn[r]; !work.empty();) {
      int b = work.back();
      work.pop_back();
      if (seen[b] == r) continue;
      seen[b] = r;
      ranges[r].cover(blocks[b].begin);
      ranges[r].undefined |= b == 0;
      for (int from : predecessors[b]) {
        ranges[r].cover(blocks[from].end - 1);
        if (writes[from] != r) work.push_back(from);
      }
    }
  }
  return ranges;
}

}  // namespace

// The interpreter always runs the lanes with the lowest pc; in this order they meet the others
// again at the first instruction they have in common.
void orderBlocks(std::vector<Instr>& code) {
  std::vector<BasicBlock> blocks = findBlocks(code);
  std::vector<int> order = BlockSorter(blocks).order;
  std::vector<Instr> sorted;
  std::vector<u32> start(blocks.size());
  for (size_t i = 0; i < order.size(); i++) {
    const BasicBlock& block = blocks[order[i]];
    start[order[i]] = sorted.size();
    sorted.insert(sorted.end(), code.begin() + block.begin, code.begin() + block.end);
    if (block.taken != none) sorted.back().mode = block.taken;
    if (block.next != none && (i + 1 == order.size() || order[i + 1] != block.next))
      sorted.push_back({.flow = Flow::Branch, .mode = u32(block.next), .line = sorted.back().line});
  }
  for (Instr& in : sorted)
    if (in.flow == Flow::Branch) in.mode = start[in.mode];
  code = std::move(sorted);
}

// Linear scan. Sharing a row is safe under divergence because a lane writes only its own cell,
// and rows of 32-bit and 64-bit cells are never mixed.
void allocateRegisters(Kernel& kernel, const std::vector<VirtualRegister>& registers) {
  std::vector<LiveRange> ranges = liveRanges(kernel.code, registers);
  std::vector<Ref> byStart, place(registers.size()), spare[2];
  for (Ref r = 0; r < registers.size(); r++)
    if (ranges[r].first <= ranges[r].last) byStart.push_back(r);
  std::sort(byStart.begin(), byStart.end(),
            [&](Ref a, Ref b) { return ranges[a].first < ranges[b].first; });

  auto endsLater = [&](Ref a, Ref b) { return ranges[a].last > ranges[b].last; };
  std::priority_queue<Ref, std::vector<Ref>, decltype(endsLater)> live(endsLater);
  for (Ref r : byStart) {
    for (; !live.empty() && ranges[live.top()].last < ranges[r].first; live.pop())
      spare[registers[live.top()].wide].push_back(place[live.top()]);
    bool wide = registers[r].wide;
    if (spare[wide].empty()) {
      spare[wide].push_back(kernel.registerRows * sizeof(Row));
      kernel.registerRows += 1 + wide;
    }
    place[r] = spare[wide].back();
    spare[wide].pop_back();
    live.push(r);
    for (int row = 0; ranges[r].undefined && row <= wide; row++)
      kernel.undefinedRows.push_back(place[r] + row * sizeof(Row));
  }
  for (Instr& in : kernel.code) {
    if (in.guard != noRef) in.guard = place[in.guard];
    for (int i = 0; i < in.operands; i++)
      if (!(in.op[i] & constantBit)) in.op[i] = place[in.op[i]];
  }
}

}  // namespace cudasim
