#pragma once

#include <memory>
#include <string>
#include <variant>
#include <vector>

#include "engine/lowering/layout.h"
#include "engine/plan/cell_step.h"

// What a tensor of the graph is while the plan is being made. None of these costs a step by itself.
namespace spotter::engine {

// One channel of a view. Its pixel (0, 0) is at (y, x) of the buffer, and its value is
// stored * scale + offset. Signed bytes are stored with 128 added.
struct Lane {
  Source source;
  int y = 0;
  int x = 0;
  int byte = 0;  // in a buffer of bits, the bit
  float scale = 1;
  float offset = 0;

  void rescale(float by, float plus) {
    scale *= by;
    offset = offset * by + plus;
  }
};

// Channels picked from any buffers. Concatenation, splitting, shuffling, slicing, upsampling,
// dequantization and constant factors only rewrite its lanes.
struct View {
  Form form;
  std::vector<Lane> lanes;
};

// An array of any type and layout in a frozen buffer.
struct Strided {
  int buffer = 0;
  std::int64_t offset = 0;  // in bytes
  DataType element = DataType::f32;
  Layout layout;
};

// Where a layer puts its channels. Pixel p of a cell has channel c in lane p * pixel_lanes + lanes[c].
struct Arrangement {
  int pixel_lanes = 0;
  int cell_pixels = 1;
  std::vector<int> lanes;

  int columns() const { return pixel_lanes * cell_pixels / kLanes; }
};

// A step that joins the plan when its first result is stored, and takes more sinks after that.
struct Layer {
  std::unique_ptr<CellStep> unplaced;
  CellStep* step = nullptr;
  int position = -1;
  Arrangement arrangement;
  bool integer_sums = false;
  float largest_sum = 0;  // in size
};

// A stage whose scale and offset have a value for each channel.
struct Term {
  Stage::Kind kind = Stage::Kind::affine;
  std::vector<float> scale;
  std::vector<float> offset;
  Activation activation;
  std::vector<Lane> operand;
};

// A layer's sums and what is yet to happen to them. Element-wise operators only add terms.
struct Pending {
  Form form;
  std::shared_ptr<Layer> layer;
  std::vector<Term> terms;  // the first is affine
  std::vector<std::string> nodes;
  std::vector<std::string> operations;

  void rescale(const std::vector<float>& by, const std::vector<float>& plus);
  void rescale(float by, float plus);
  void activate(const Activation& activation);
};

using Value = std::variant<View, Strided, Pending>;

}  // namespace spotter::engine
