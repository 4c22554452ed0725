#pragma once

#include <string_view>

namespace spotter::daemon {

// One of `count` daemons that divide a list of streams among them.
struct Shard {
  int index = 0;
  int count = 1;

  // Depends on the name alone. When a daemon is added, only the streams that go to it move.
  bool holds(std::string_view stream_name) const;
};

// From "I/N", where I counts from 0.
Shard parse_shard(std::string_view text);

}  // namespace spotter::daemon
