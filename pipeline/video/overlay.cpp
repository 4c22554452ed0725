#include "pipeline/video/overlay.h"

#include <fmt/core.h>
#include <glib.h>

#include <algorithm>
#include <cmath>

#include "pipeline/scene/caption.h"
#include "pipeline/source/gst.h"

#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wunused-function"
#include <stb/stb_easy_font.h>
#pragma GCC diagnostic pop

namespace spotter::pipeline {
namespace {

using Rgb = std::array<std::uint8_t, 3>;

// Light, so that black text can be read on each.
constexpr std::array<Rgb, 6> kClassColours{
    {{0, 230, 118}, {255, 171, 64}, {64, 196, 255}, {255, 128, 171}, {179, 136, 255}, {100, 255, 218}}};
constexpr Rgb kPlaceColour{255, 235, 59};
constexpr Rgb kMaskColour{170, 170, 170};
constexpr Rgb kTextColour{0, 0, 0};
constexpr float kTextLine = 12;  // in the font's own dots
constexpr size_t kLongestCaption = 80;

// Takes positions in the frame, and sizes of strokes and text in dots that grow with the picture.
class Painter {
 public:
  Painter(RgbPicture& picture, Size frame)
      : canvas_(picture.canvas()),
        frame_(frame),
        dot_(std::max(1.0f, std::round(std::max(canvas_.size.width, canvas_.size.height) / 800.0f))) {}

  void stroke(std::span<const Point> points, Rgb colour) {
    Point from = on_canvas(points.back());
    for (const Point& corner : points) {
      const Point to = on_canvas(corner);
      const int steps = 1 + static_cast<int>(std::max(std::abs(to.x - from.x), std::abs(to.y - from.y)));
      for (int step = 0; step <= steps; ++step) {
        const float share = static_cast<float>(step) / steps;
        fill({std::lerp(from.x, to.x, share) - dot_, std::lerp(from.y, to.y, share) - dot_, 2 * dot_,
              2 * dot_},
             colour);
      }
      from = to;
    }
  }

  // Above the point, or in the given line from the top of the picture, whichever is lower.
  void caption(Point at, const std::string& text, Rgb colour, int line = 0) {
    // The font has ASCII alone.
    std::string plain =
        adopt_text(g_str_to_ascii(adopt_text(g_utf8_make_valid(text.c_str(), -1)).c_str(), "C"));
    plain.resize(std::min(plain.size(), kLongestCaption));
    std::ranges::replace_if(
        plain, [](char c) { return c < ' ' || c > '~'; }, ' ');
    const float width = dot_ * (stb_easy_font_width(plain.data()) + 3);
    at = on_canvas(at);
    const Point origin{std::max(0.0f, std::min(at.x - dot_, canvas_.size.width - width)),
                       std::max(at.y - kTextLine * dot_, line * kTextLine * dot_)};
    fill({origin.x, origin.y, width, kTextLine * dot_}, colour);

    struct Vertex {
      float x, y, z;
      std::uint32_t colour;
    };
    std::vector<std::array<Vertex, 4>> strokes(16 * plain.size());
    strokes.resize(stb_easy_font_print(2, 2, plain.data(), nullptr, strokes.data(),
                                       static_cast<int>(std::span(strokes).size_bytes())));
    for (const auto& [first, second, third, fourth] : strokes) {
      fill({origin.x + dot_ * first.x, origin.y + dot_ * first.y, dot_ * (third.x - first.x),
            dot_ * (third.y - first.y)},
           kTextColour);
    }
  }

 private:
  // A script's box may lie far outside.
  Point on_canvas(Point point) const {
    return {std::round(std::clamp(point.x / frame_.width, -1.0f, 2.0f) * canvas_.size.width),
            std::round(std::clamp(point.y / frame_.height, -1.0f, 2.0f) * canvas_.size.height)};
  }

  void fill(const Box& box, Rgb colour) {
    const int right = std::min(static_cast<int>(box.x + box.width), canvas_.size.width);
    const int bottom = std::min(static_cast<int>(box.y + box.height), canvas_.size.height);
    for (int y = std::max(static_cast<int>(box.y), 0); y < bottom; ++y) {
      for (int x = std::max(static_cast<int>(box.x), 0); x < right; ++x) {
        std::ranges::copy(colour, &canvas_.row(y)[3 * x]);
      }
    }
  }

  Canvas<ChannelOrder::rgb> canvas_;
  Size frame_;
  float dot_;
};

}  // namespace

void draw_findings(const Findings& findings, const SceneOptions& scene, RgbPicture& picture) {
  Painter painter(picture, findings.size);
  const auto draw_place = [&](const Outline& outline, const std::string& text, Rgb colour) {
    const std::vector<Point> points = outline.in_pixels(findings.size);
    painter.stroke(points, colour);
    painter.caption(points[0], text, colour);
  };
  for (const Outline& mask : scene.masks) draw_place(mask, "mask", kMaskColour);
  for (size_t i = 0; i < findings.zones.size(); ++i) {
    const ZoneCount& zone = findings.zones[i];
    draw_place(scene.zones[i].outline, fmt::format("{}: {}", zone.name, zone.count), kPlaceColour);
  }
  for (size_t i = 0; i < findings.lines.size(); ++i) {
    const LineCount& line = findings.lines[i];
    draw_place(scene.lines[i].outline, fmt::format("{}: {} in, {} out", line.name, line.inward, line.outward),
               kPlaceColour);
  }
  int line = 0;
  for (const Label& label : findings.labels) {
    const Rgb colour = kClassColours[static_cast<size_t>(label.class_index) % kClassColours.size()];
    if (!label.box) {
      painter.caption({}, caption_of(label), colour, line++);
      continue;
    }
    const auto [x, y, width, height] = *label.box;
    painter.stroke(std::array<Point, 4>{{{x, y}, {x + width, y}, {x + width, y + height}, {x, y + height}}},
                   colour);
    painter.caption({x, y}, caption_of(label), colour);
    if (!label.landmarks) continue;
    for (const Point& point : *label.landmarks) painter.stroke({&point, 1}, kPlaceColour);
  }
}

}  // namespace spotter::pipeline
