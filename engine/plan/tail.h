#pragma once

#include <vector>

#include "engine/plan/cell_step.h"
#include "engine/plan/copy_step.h"
#include "engine/runtime/table.h"

namespace spotter::engine {

// The last steps of a plan whose output is a table: those that make the scores, and all that the scores do
// not depend on. They can wait until it is known which entries are wanted.
struct Tail {
  // A picture whose pixels, row by row, give some of the values of consecutive entries.
  struct Part {
    int buffer = 0;
    std::int64_t first_byte = 0;  // in a pixel
    std::int64_t value_step = 0;  // in bytes
    int first_entry = 0;
    int first_value = 0;
    int values = 0;
  };

  // A layer that makes scores, changed to keep only each entry's best.
  struct Screen {
    CellStep layer;
    int first_entry = 0;
  };

  Table table;
  size_t first_step = 0;
  std::vector<Part> parts;      // what the last step would copy into the table
  std::vector<Screen> screens;  // in the order of the entries
};

struct Plan;

// Moves the tail's steps to the end of a settled plan and sets plan.tail, if the table is joined from
// pictures.
void split_off_tail(Plan& plan, const Table& table);

}  // namespace spotter::engine
