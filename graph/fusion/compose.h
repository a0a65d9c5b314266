#pragma once

#include "graph/fusion/refusal.h"
#include "ir/stage.h"

// The two ways to join a producer and a consumer without storing what passes between them. Both say
// only whether it can be done by index arithmetic alone; fuse.cc decides whether it is wise.
namespace fluorite {

// What to do when two views of a buffer have no common refinement, so that going from one to the
// other would divide at every element.
enum class Division : uint8_t { kRefuse, kAllow };

// The consumer, computing the producer's value wherever it loaded it. The producer must fill its
// buffer alone. If it has a reduction, the consumer must have none, and load from one address.
Attempt<Stage> inline_producer(const Stage& producer, const Stage& consumer, const Facts& facts,
                               Division division = Division::kRefuse);

// The producer, going on to compute and store what the consumer would. The consumer has no
// reduction, and must read each element of the buffer exactly once. The producer may be one of
// several that fill it.
Attempt<Stage> absorb_consumer(const Stage& producer, const Stage& consumer, const Facts& facts);

// The distinct loads of `buffer` in `stage`.
std::vector<Scalar> loads_of(const Stage& stage, BufferId buffer);

}  // namespace fluorite
