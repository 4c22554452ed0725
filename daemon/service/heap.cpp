#include "daemon/service/heap.h"

#include <malloc.h>

#include <algorithm>
#include <cstdlib>

#include "common/worker_pool.h"

namespace spotter::daemon {
namespace {

constexpr int kCoresForEachArena = 8;

}  // namespace

// glibc makes eight arenas for each core and deals them out to new threads. Every connection to a camera has
// new threads, so in time each arena grows to hold a decoder, and malloc_trim() shrinks only the first arena.
// Workers hardly allocate, so they do not queue for fewer.
void limit_heap_arenas() {
  if (std::getenv("MALLOC_ARENA_MAX") != nullptr) return;
  ::mallopt(M_ARENA_MAX, std::max(1, usable_cores() / kCoresForEachArena));
}

void trim_heap() { ::malloc_trim(0); }

}  // namespace spotter::daemon
