#include "clients/command/inspect/graph_drawing.h"

#include <algorithm>
#include <array>
#include <pugixml.hpp>
#include <sstream>

#include "clients/command/model/step_report.h"
#include "clients/command/output/output.h"

namespace spotter::clients {
namespace {

constexpr int kMargin = 20;
constexpr int kHeaderHeight = 84;
constexpr int kRowHeight = 44;
constexpr int kLaneWidth = 16;
constexpr int kBoxWidth = 760;
constexpr int kBoxHeight = 38;
constexpr int kBarWidth = 110;

struct Paint {
  std::string_view meaning;
  const char* line;
  const char* fill;
};
constexpr std::array kPaints = {Paint{"int8", "#00795c", "#dff3ec"}, Paint{"binary", "#8a4a9e", "#f1e5f5"},
                                Paint{"bf16", "#9a6b00", "#fbf0d5"}, Paint{"fp32", "#1f66ad", "#e1edf9"},
                                Paint{"conversion", "#c2410c", "#fde5d8"}};

const Paint& paint_of(const engine::StepInfo& step) {
  if (!step.conversion_reason.empty()) return kPaints.back();
  const auto found = std::ranges::find(kPaints, step.precision, &Paint::meaning);
  return found == kPaints.end() ? kPaints.back() : *found;
}

// A result keeps its lane from its step down to its last reader, so that no line runs through another step.
std::vector<int> assign_lanes(const std::vector<engine::StepInfo>& steps) {
  std::vector<int> last_reader(steps.size());
  for (int i = 0; i < steps.size(); ++i) {
    last_reader[i] = i;
    for (const int source : steps[i].sources) last_reader[source] = i;
  }
  std::vector<int> lanes;
  std::vector<int> taken_until;
  for (int i = 0; i < steps.size(); ++i) {
    const auto free = std::ranges::find_if(taken_until, [&](int end) { return end <= i; });
    lanes.push_back(free - taken_until.begin());
    if (free == taken_until.end()) taken_until.emplace_back();
    taken_until[lanes.back()] = last_reader[i];
  }
  return lanes;
}

// Cut to `length` characters, and plain ASCII, since a model's names may be any bytes.
std::string caption(std::string_view text, size_t length) {
  std::string result =
      printable(text.size() > length ? std::string(text.substr(0, length - 3)) + "..." : text);
  std::ranges::replace_if(
      result, [](unsigned char byte) { return byte > 0x7F; }, '?');
  return result;
}

class Drawing {
 public:
  explicit Drawing(const Inspection& model) : steps_(model.steps), lanes_(assign_lanes(steps_)) {
    for (const int lane : lanes_) box_left_ = std::max(box_left_, lane_x(lane) + kLaneWidth);
    for (const auto& step : steps_)
      most_multiplications_ = std::max(most_multiplications_, step.multiplications);
    const int width = box_left_ + kBoxWidth + kMargin;
    const int height = row_y(steps_.size()) + kMargin;
    svg_ = add(document_, "svg",
               {{"xmlns", "http://www.w3.org/2000/svg"},
                {"width", width},
                {"height", height},
                {"font-family", "sans-serif"},
                {"font-size", 12}});
    add(svg_, "rect", {{"width", width}, {"height", height}, {"fill", "white"}});
    draw_header(model);
    for (int i = 0; i < steps_.size(); ++i) {
      for (const int source : steps_[i].sources) draw_edge(source, i);
    }
    for (int i = 0; i < steps_.size(); ++i) draw_step(i);
  }

  std::string text() const {
    std::ostringstream stream;
    document_.save(stream, " ");
    return stream.str();
  }

 private:
  struct Setting {
    template <typename T>
    Setting(const char* name, const T& value) : name(name), value(fmt::format("{}", value)) {}
    const char* name;
    std::string value;
  };

  static pugi::xml_node add(pugi::xml_node parent, const char* tag, std::initializer_list<Setting> settings,
                            const std::string& text = {}) {
    pugi::xml_node element = parent.append_child(tag);
    for (const Setting& setting : settings) element.append_attribute(setting.name) = setting.value.c_str();
    if (!text.empty()) element.text() = text.c_str();
    return element;
  }

  static int lane_x(int lane) { return kMargin + lane * kLaneWidth + kLaneWidth / 2; }
  static int row_y(int step) { return kHeaderHeight + step * kRowHeight + kBoxHeight / 2; }

  void draw_header(const Inspection& model) {
    add(svg_, "text", {{"x", kMargin}, {"y", 32}, {"font-size", 16}, {"font-weight", "bold"}},
        fmt::format("{}: {} steps, {} multiplications", caption(model.path.filename().string(), 40),
                    steps_.size(), format_count(model.multiplications)));
    int x = kMargin;
    for (const Paint& paint : kPaints) {
      add(svg_, "circle", {{"cx", x + 5}, {"cy", 56}, {"r", 5}, {"fill", paint.line}});
      add(svg_, "text", {{"x", x + 15}, {"y", 60}}, std::string(paint.meaning));
      x += 76;
    }
  }

  void draw_edge(int from, int to) {
    const int turn = row_y(to) - kRowHeight * 2 / 3;
    const std::string path = fmt::format("M{0} {1}V{2}Q{0} {3} {4} {3}", lane_x(lanes_[from]), row_y(from),
                                         turn, row_y(to), lane_x(lanes_[to]));
    add(svg_, "path",
        {{"d", path}, {"fill", "none"}, {"stroke", paint_of(steps_[from]).line}, {"stroke-width", 1.5}});
  }

  void draw_step(int index) {
    const engine::StepInfo& step = steps_[index];
    const Paint& paint = paint_of(step);
    const int y = row_y(index);
    const int right = box_left_ + kBoxWidth - 10;
    const pugi::xml_node group = add(svg_, "g", {{"class", "step"}});
    add(group, "title", {}, caption(step.name + ' ' + step.conversion_reason, 1000));
    add(group, "circle", {{"cx", lane_x(lanes_[index])}, {"cy", y}, {"r", 5}, {"fill", paint.line}});
    add(group, "rect",
        {{"x", box_left_},
         {"y", y - kBoxHeight / 2},
         {"width", kBoxWidth},
         {"height", kBoxHeight},
         {"rx", 5},
         {"fill", paint.fill}});
    const auto write = [&](int x, const std::string& upper, const std::string& lower) {
      add(group, "text", {{"x", box_left_ + x}, {"y", y - 3}}, caption(upper, 44));
      add(group, "text", {{"x", box_left_ + x}, {"y", y + 12}, {"fill", "#555"}, {"font-size", 11}},
          caption(lower, 50));
    };
    write(10, fmt::format("{}  {}", index, step.operation), step.name);
    write(330, fmt::format("{}  {}", step_types(step), engine::to_string(step.output_shape)),
          step.conversion_reason.empty() ? step.kernel : step.conversion_reason);
    if (step.multiplications == 0) return;
    const int bar = std::max<int>(1, 1.0 * kBarWidth * step.multiplications / most_multiplications_);
    add(group, "text", {{"x", right}, {"y", y - 3}, {"text-anchor", "end"}},
        format_count(step.multiplications));
    add(group, "rect",
        {{"x", right - bar}, {"y", y + 5}, {"width", bar}, {"height", 6}, {"fill", paint.line}});
  }

  const std::vector<engine::StepInfo>& steps_;
  std::vector<int> lanes_;
  int box_left_ = kMargin;
  std::int64_t most_multiplications_ = 1;
  pugi::xml_document document_;
  pugi::xml_node svg_;
};

}  // namespace

std::string draw_graph(const Inspection& model) { return Drawing(model).text(); }

}  // namespace spotter::clients
