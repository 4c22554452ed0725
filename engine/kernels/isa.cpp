#include "engine/kernels/isa.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cstdlib>

#if defined(__x86_64__)
#include <cpuid.h>
#endif

#include "common/error.h"

namespace spotter::engine {
namespace {

// In the order of Isa.
constexpr std::array<std::string_view, 5> kIsaNames{"portable", "avx2", "avx2_vnni", "avx512", "avx512_vnni"};

bool cpu_has(Isa isa) {
#if defined(__x86_64__)
  unsigned eax = 0, ebx = 0, ecx = 0, edx = 0;
  switch (isa) {
    case Isa::portable:
      return __builtin_cpu_supports("sse4.2");
    case Isa::avx2:
      return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") &&
             __builtin_cpu_supports("bmi2");
    case Isa::avx2_vnni:
      return cpu_has(Isa::avx2) && __get_cpuid_count(7, 1, &eax, &ebx, &ecx, &edx) && (eax & bit_AVXVNNI);
    case Isa::avx512:
      return __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512dq") &&
             __builtin_cpu_supports("avx512vl");
    case Isa::avx512_vnni:
      return cpu_has(Isa::avx512) && __builtin_cpu_supports("avx512vnni");
  }
#endif
  return isa == Isa::portable;
}

}  // namespace

std::string_view to_string(Isa isa) { return kIsaNames[static_cast<int>(isa)]; }

#if defined(__x86_64__)
bool has_bf16(Isa isa) { return isa >= Isa::avx512_vnni && __builtin_cpu_supports("avx512bf16"); }
bool has_vector_popcount(Isa isa) {
  return isa >= Isa::avx512_vnni && __builtin_cpu_supports("avx512vpopcntdq");
}
#else
bool has_bf16(Isa) { return false; }
bool has_vector_popcount(Isa) { return false; }
#endif

std::vector<Isa> available_isas() {
  const char* variable = std::getenv("SPOTTER_MAX_ISA");
  const std::string_view cap = variable != nullptr && *variable != 0 ? variable : kIsaNames.back();
  const size_t last = std::ranges::find(kIsaNames, cap) - kIsaNames.begin();
  if (last == kIsaNames.size())
    fail("SPOTTER_MAX_ISA is '{}'; use one of {}", cap, fmt::join(kIsaNames, ", "));
  std::vector<Isa> isas;
  for (size_t i = 0; i <= last; ++i) {
    if (cpu_has(static_cast<Isa>(i))) isas.push_back(static_cast<Isa>(i));
  }
  if (isas.empty()) fail("this CPU lacks SSE4.2; in a virtual machine, choose the host's CPU type");
  return isas;
}

Isa best_isa() { return available_isas().back(); }

}  // namespace spotter::engine
