#pragma once

#include <cstdint>

// What a model may ask for. Each is checked before the memory is taken, and listed in docs/models.md.
namespace spotter::engine {

constexpr std::uint64_t kMiB = std::uint64_t{1} << 20;
constexpr std::uint64_t kMaxModelFileBytes = 2048 * kMiB - 1;  // protobuf's own limit
constexpr std::uint64_t kMaxWeightBytes = 4096 * kMiB;         // as stored, with external data
constexpr std::uint64_t kMaxFoldedBytes = 2048 * kMiB;         // constants computed at load
constexpr std::uint64_t kMaxActivationBytes = 4096 * kMiB;     // tensors alive at one time
constexpr std::uint64_t kMaxNodes = 100'000;
constexpr std::uint64_t kMaxNesting = 32;  // of functions and branches
constexpr std::uint64_t kMaxRank = 8;

}  // namespace spotter::engine
