#pragma once

#if defined(__x86_64__)
#include <xmmintrin.h>
#endif

namespace spotter::engine {

// While it lives, this thread takes denormal floats for zero. Pruned filters and the unused lanes of a
// column are full of them, and many CPUs take a hundred cycles over each.
class FlushDenormals {
 public:
#if defined(__x86_64__)
  FlushDenormals() : saved_(_mm_getcsr()) {
    if ((saved_ & kFlush) != kFlush) _mm_setcsr(saved_ | kFlush);
  }
  ~FlushDenormals() {
    if ((saved_ & kFlush) != kFlush) _mm_setcsr(saved_);
  }

 private:
  static constexpr unsigned kFlush = 0x8040;
  unsigned saved_;
#endif
};

}  // namespace spotter::engine
