#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "common/json/json_file.h"

namespace spotter::clients {

// The one document that --json puts on standard output.
void print_json(const Json& document);

// Text from a file or a peer, with control characters replaced so that it cannot steer the terminal.
std::string printable(std::string_view text);

// Such as "3.15 M" and "12.0 MiB".
std::string format_count(double count);
std::string format_bytes(double bytes);

// Columns as wide as their contents. A heading that starts with '>' aligns its column to the right.
// If every heading is empty, the table has no heading line.
class Table {
 public:
  explicit Table(std::vector<std::string> headings);

  void add(std::vector<std::string> cells);
  std::string text() const;
  void print() const;

 private:
  std::vector<bool> right_aligned_;
  std::vector<std::vector<std::string>> rows_;
};

}  // namespace spotter::clients
