#include "daemon/config/shard.h"

#include <algorithm>
#include <charconv>
#include <cstdint>

#include "common/error.h"

namespace spotter::daemon {
namespace {

constexpr int kMaxShards = 1024;

// FNV-1a, then the finalizer of SplitMix64. Daemons of different versions and machines must agree on it.
std::uint64_t claim(std::string_view name, int shard) {
  std::uint64_t hash = 0xCBF29CE484222325;
  for (const unsigned char byte : name) hash = (hash ^ byte) * 0x100000001B3;
  hash += (shard + 1) * 0x9E3779B97F4A7C15;
  hash = (hash ^ (hash >> 30)) * 0xBF58476D1CE4E5B9;
  hash = (hash ^ (hash >> 27)) * 0x94D049BB133111EB;
  return hash ^ (hash >> 31);
}

int whole_number(std::string_view text) {
  int value = -1;
  return std::from_chars(text.begin(), text.end(), value).ptr == text.end() ? value : -1;
}

}  // namespace

// Rendezvous hashing: the shard with the highest claim wins.
bool Shard::holds(std::string_view stream_name) const {
  const std::uint64_t own = claim(stream_name, index);
  for (int other = 0; other < count; ++other) {
    if (claim(stream_name, other) > own) return false;
  }
  return true;
}

Shard parse_shard(std::string_view text) {
  const size_t slash = text.find('/');
  const Shard shard{whole_number(text.substr(0, slash)), whole_number(text.substr(slash + 1))};
  if (shard.index < 0 || shard.index >= shard.count || shard.count > kMaxShards) {
    fail("--shard takes I/N, with I from 0 to N-1 and N up to {}, not \"{}\"", kMaxShards, text);
  }
  return shard;
}

}  // namespace spotter::daemon
