#pragma once

#include <vector>

namespace spotter::engine {

// A model's one output as a table of floats, such as a detector's boxes. An entry is of use only if one of
// its scores is high enough, so the rest of it need not be computed for most entries.
struct Table {
  int entries = 0;
  int values = 0;  // of each entry
  bool entry_a_row = true;
  int first_score = 0;  // among the values
  int scores = 0;
};

// Some of a table's entries, in order.
struct Entries {
  std::vector<int> indices;
  std::vector<float> values;  // a row for each
};

}  // namespace spotter::engine
