#include "pipeline/decode/shapes.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <numeric>

#include "common/error.h"

namespace spotter::pipeline {

void refuse_outputs(const DecoderSetup& setup, std::string_view needed) {
  std::vector<std::string> outputs;
  for (size_t i = 0; i < setup.outputs.size(); ++i) {
    const auto& [element, shape] = setup.outputs[i];
    const std::string name = i < setup.output_names.size() ? setup.output_names[i] + ' ' : "";
    outputs.push_back(fmt::format("{}{} {}", name, engine::to_string(element), engine::to_string(shape)));
  }
  fail(
      "the decoder \"{}\" needs {}, but the model gives {}; choose another output.decoder, or name the "
      "tensors "
      "to decode in output.tensors",
      setup.spec.decoder, needed, fmt::join(outputs, ", "));
}

std::vector<std::string> class_names(const DecoderSetup& setup, int count) {
  if (setup.labels.size() == count) return setup.labels;
  if (!setup.labels.empty()) {
    fail(
        "there are {} labels, but the decoder \"{}\" finds {} classes in the model; give one label for each "
        "class, or check output.decoder",
        setup.labels.size(), setup.spec.decoder, count);
  }
  std::vector<std::string> numbers(count);
  for (int i = 0; i < count; ++i) numbers[i] = std::to_string(i);
  return numbers;
}

Matrix matrix_of(const DecoderSetup& setup, size_t output, std::string_view needed) {
  const engine::Shape& shape = setup.outputs[output].shape;
  if (shape.size() != 2 && (shape.size() != 3 || shape[0] != 1)) refuse_outputs(setup, needed);
  return {static_cast<int>(shape[shape.size() - 2]), static_cast<int>(shape.back())};
}

Matrix sole_matrix(const DecoderSetup& setup, std::string_view needed) {
  if (setup.outputs.size() != 1) refuse_outputs(setup, needed);
  return matrix_of(setup, 0, needed);
}

Grid::Grid(const DecoderSetup& setup, int stride)
    : stride(stride),
      columns((setup.width + stride - 1) / stride),
      rows((setup.height + stride - 1) / stride) {}

std::vector<Grid> stacked_grids(const DecoderSetup& setup, int cells) {
  std::vector<std::vector<int>> choices = {{8, 16, 32}, {8, 16, 32, 64}, {4, 8, 16, 32}, {16, 32}};
  if (!setup.spec.strides.empty()) choices = {setup.spec.strides};
  for (const auto& strides : choices) {
    std::vector<Grid> grids;
    std::int64_t total = 0;
    for (const int stride : strides) total += grids.emplace_back(setup, stride).cells();
    if (total == cells) return grids;
  }
  fail(
      "the output's {} rows are not the cells of a {}x{} input at the strides {}; check output.decoder, or "
      "set output.strides",
      cells, setup.width, setup.height, fmt::join(choices.front(), ", "));
}

std::vector<Level> levels_of(const DecoderSetup& setup, size_t outputs_each, std::string_view needed) {
  const std::vector<int> usual = {4, 8, 16, 32, 64, 128};
  std::vector<Level> levels;
  std::vector<size_t> unplaced(setup.outputs.size());
  std::iota(unplaced.begin(), unplaced.end(), 0);
  for (const int stride : setup.spec.strides.empty() ? usual : setup.spec.strides) {
    Level level{Grid(setup, stride), {}};
    const auto fits = [&](size_t output) {
      return matrix_of(setup, output, needed).rows == level.grid.cells();
    };
    std::ranges::copy_if(unplaced, std::back_inserter(level.outputs), fits);
    std::erase_if(unplaced, fits);
    if (level.outputs.empty()) continue;
    if (level.outputs.size() != outputs_each) refuse_outputs(setup, needed);
    levels.push_back(std::move(level));
  }
  if (!unplaced.empty()) refuse_outputs(setup, needed);
  return levels;
}

}  // namespace spotter::pipeline
