#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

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

  // A zone that the object is in.
  struct Stay {
    std::string zone;
    double dwell_s = 0;

    bool operator==(const Stay&) const = default;
  };

  // What a later stage of a cascade made of the object's crop.
  struct Verdict {
    std::string stage;
    std::string version;  // of the model that gave it
    std::string name;
    int class_index = kNoClass;
    float confidence = 0;

    bool operator==(const Verdict&) const = default;
  };

  std::string name;
  int class_index = kNoClass;
  float confidence = 0;    // of a fallback label, that of its best guess
  std::optional<Box> box;  // classifiers have none
  std::optional<Landmarks> landmarks;
  std::optional<Guess> best_guess;
  std::int64_t track = 0;  // counts a stream's objects from 1; 0 without tracking, and before it has appeared
  std::vector<Stay> zones;
  std::vector<Verdict> stages;

  bool operator==(const Label&) const = default;
};

}  // namespace spotter::pipeline
