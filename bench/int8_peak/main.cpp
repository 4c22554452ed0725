// Prints the most 8-bit multiplications a second, in billions, that the vector units of all cores can do.
#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <future>
#include <vector>

#include "common/worker_pool.h"

namespace {

// Twelve independent sums hide the instructions' latency. The compiler cannot shorten assembly.
#define TWELVE_TIMES(instructions) ".irp n,2,3,4,5,6,7,8,9,10,11,12,13\n" instructions "\n.endr"
constexpr int kSums = 12;
constexpr int kRepeats = 200'000;

// Gives the number of multiplications that it did, or 0 on a CPU for which it has no loop.
std::int64_t multiply() {
  const auto repeat = [](int lanes, const auto& step) {
    for (int i = 0; i < kRepeats; ++i) step();
    return std::int64_t{kRepeats} * kSums * lanes;
  };
#if defined(__x86_64__)
#define VECTORS \
  "xmm2", "xmm3", "xmm4", "xmm5", "xmm6", "xmm7", "xmm8", "xmm9", "xmm10", "xmm11", "xmm12", "xmm13"
  if (__builtin_cpu_supports("avx512vnni")) {
    return repeat(64, [] { asm volatile(TWELVE_TIMES("vpdpbusd %%zmm0, %%zmm1, %%zmm\\n") : : : VECTORS); });
  }
#if !defined(__clang__) || __clang_major__ >= 19
  if (__builtin_cpu_supports("avxvnni")) {
    return repeat(32, [] {
      asm volatile(TWELVE_TIMES("%{vex%} vpdpbusd %%ymm0, %%ymm1, %%ymm\\n") : : : VECTORS);
    });
  }
#endif
  if (__builtin_cpu_supports("avx2")) {
    return repeat(32, [] {
      asm volatile(TWELVE_TIMES("vpmaddubsw %%ymm0, %%ymm1, %%ymm14\n"
                                "vpmaddwd %%ymm0, %%ymm14, %%ymm14\n"
                                "vpaddd %%ymm14, %%ymm\\n, %%ymm\\n")
                   :
                   :
                   : VECTORS, "xmm14");
    });
  }
#endif
  return 0;
}

double rate_of_one_core() {
  using Clock = std::chrono::steady_clock;
  const Clock::time_point start = Clock::now();
  std::int64_t done = 0;
  while (Clock::now() - start < std::chrono::milliseconds(100)) done += multiply();
  return done / std::chrono::duration<double>(Clock::now() - start).count();
}

}  // namespace

int main() {
  constexpr int kRounds = 5;
  double best = 0;
  for (int round = 0; round < kRounds; ++round) {
    std::vector<std::future<double>> rates(spotter::usable_cores());
    for (auto& rate : rates) rate = std::async(std::launch::async, rate_of_one_core);
    double total = 0;
    for (auto& rate : rates) total += rate.get();
    best = std::max(best, total);
  }
  fmt::print("{:.1f}\n", best / 1e9);
}
