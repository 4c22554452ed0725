#pragma once

#include <string_view>
#include <vector>

namespace spotter::engine {

// The instruction sets that the kernels are built for. `portable` is NEON on Arm.
enum class Isa { portable, avx2, avx2_vnni, avx512, avx512_vnni };

std::string_view to_string(Isa isa);
constexpr bool has_vnni(Isa isa) { return isa == Isa::avx2_vnni || isa >= Isa::avx512_vnni; }

// Extensions that only some CPUs of a kind have.
bool has_bf16(Isa isa);
bool has_vector_popcount(Isa isa);

// Those that this CPU has and the variable SPOTTER_MAX_ISA allows, the fastest last.
std::vector<Isa> available_isas();
Isa best_isa();

}  // namespace spotter::engine
