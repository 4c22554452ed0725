#include "pipeline/options/scene_keys.h"

#include <algorithm>
#include <cmath>

namespace spotter::pipeline {
namespace {

constexpr std::array<std::string_view, 2> kAnchorNames{"bottom", "centre"};
constexpr size_t kMostPlaces = 256;
constexpr size_t kMostCorners = 1000;
constexpr int kMostPixels = 100'000;
constexpr double kDayS = 86'400;

Outline read_outline(const ValueReader& list, size_t fewest, size_t most) {
  Outline outline;
  for (const ValueReader& point : list.list(fewest, most)) {
    const auto pair = point.list(2, 2);
    outline.points.push_back({static_cast<float>(pair[0].number(0, kMostPixels)),
                              static_cast<float>(pair[1].number(0, kMostPixels))});
  }
  const auto is_fraction = [](float value) { return value > 0 && value < 1; };
  const auto has_fraction = [&](Point point) { return is_fraction(point.x) || is_fraction(point.y); };
  if (!outline.is_relative() && std::ranges::any_of(outline.points, has_fraction)) {
    list.refuse("this mixes fractions and pixels. Give fractions of the frame from 0 to 1, or pixels");
  }
  return outline;
}

Outline read_polygon(const ValueReader& list) {
  Outline outline = read_outline(list, 3, kMostCorners);
  const std::vector<Point>& points = outline.points;
  const auto second = std::ranges::find_if(points, [&](Point point) { return point != points[0]; });
  const auto is_aside = [&](Point point) {
    return std::abs(signed_distance(points[0], *second, point)) > 1e-5f;
  };
  if (second == points.end() || std::ranges::none_of(points, is_aside)) {
    list.refuse("these corners enclose nothing. Give at least three that are not in one line");
  }
  return outline;
}

void read_zone(ObjectReader& object, Zone& zone) {
  zone.outline = read_polygon(object.require("points", "List its corners, as [[x, y], ...]"));
  zone.classes = read_classes(object);
  zone.hold_s = object.number("hold_s", zone.hold_s, 0, kDayS);
  zone.dwell_s = object.number("dwell_s", zone.dwell_s, 0, 365 * kDayS);
}

void read_line(ObjectReader& object, Line& line) {
  const ValueReader points = object.require("points", "Give its two ends, as [[x, y], [x, y]]");
  line.outline = read_outline(points, 2, 2);
  if (line.outline.points[0] == line.outline.points[1]) points.refuse("its two ends are the same; move one");
  line.classes = read_classes(object);
}

Size read_size(const ValueReader& value) {
  const auto sides = value.is_list() ? value.list(2, 2) : std::vector{value, value};
  return {static_cast<int>(sides[0].integer(0, kMostPixels)),
          static_cast<int>(sides[1].integer(0, kMostPixels))};
}

std::optional<TrackOptions> read_track(const ValueReader& value) {
  TrackOptions options;
  if (!value.is_object()) return value.boolean() ? std::optional(options) : std::nullopt;
  value.object([&](ObjectReader& object) {
    options.appear_s = object.number("appear_s", options.appear_s, 0, kDayS);
    options.leave_s = object.number("leave_s", options.leave_s, 0, kDayS);
    options.keep_threshold =
        static_cast<float>(object.number("keep_threshold", options.keep_threshold, 0.01, 1));
  });
  return options;
}

}  // namespace

std::vector<std::string> read_classes(ObjectReader& object) {
  std::vector<std::string> names;
  if (const auto list = object.find("classes")) {
    for (const ValueReader& name : list->list(1)) names.push_back(name.text());
  }
  return names;
}

SceneOptions read_scene_options(ObjectReader& stream) {
  SceneOptions options;
  options.classes = read_classes(stream);
  if (const auto size = stream.find("min_size")) options.min_size = read_size(*size);
  if (const auto size = stream.find("max_size")) {
    const Size most = options.max_size.emplace(read_size(*size));
    if (most.width < options.min_size.width || most.height < options.min_size.height) {
      size->refuse("this is below \"min_size\", so nothing would pass");
    }
  }
  if (const auto masks = stream.find("masks")) {
    for (const ValueReader& mask : masks->list(0, kMostPlaces)) options.masks.push_back(read_polygon(mask));
  }
  options.anchor = stream.choice("anchor", options.anchor, kAnchorNames);
  options.zones = read_named_list(stream, "zones", kMostPlaces, read_zone);
  options.lines = read_named_list(stream, "lines", kMostPlaces, read_line);
  options.smooth_s = stream.number("smooth_s", options.smooth_s, 0, kDayS);

  const auto stages = stream.find("stages");
  const bool needs_tracks =
      !options.zones.empty() || !options.lines.empty() || (stages && !stages->list().empty());
  if (const auto track = stream.find("track")) {
    options.track = read_track(*track);
    if (needs_tracks && !options.track) track->refuse("zones, lines and stages need tracks; remove this key");
  } else if (needs_tracks) {
    options.track.emplace();
  }
  return options;
}

}  // namespace spotter::pipeline
