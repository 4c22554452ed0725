#pragma once

#include <array>
#include <optional>
#include <string>

namespace spotter::pipeline {

struct Point {
  float x = 0;
  float y = 0;

  bool operator==(const Point&) const = default;
};

// x and y are the top left corner.
struct Box {
  float x = 0;
  float y = 0;
  float width = 0;
  float height = 0;

  float area() const { return width * height; }
  bool operator==(const Box&) const = default;
};

// Eyes, nose tip and mouth corners; of each pair, the one on the picture's left comes first.
using Landmarks = std::array<Point, 5>;

// One finding. A decoder gives positions in pixels of the model's input, a message in those of the frame.
struct Label {
  // The class of a classifier's fallback label.
  static constexpr int kNoClass = -1;

  // The top class of a classifier that stayed below its threshold.
  struct Guess {
    std::string name;
    int class_index = 0;
    float confidence = 0;

    bool operator==(const Guess&) const = default;
  };

  std::string name;
  int class_index = kNoClass;
  float confidence = 0;    // of a fallback label, that of its best guess
  std::optional<Box> box;  // classifiers have none
  std::optional<Landmarks> landmarks;
  std::optional<Guess> best_guess;

  bool operator==(const Label&) const = default;
};

}  // namespace spotter::pipeline
