// Times what follows the model, with 50 objects in view. With a card and a video, it also counts a frame's
// allocations and times decoding.
//
//   label_path [CARD VIDEO]

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <ctime>
#include <random>

#include "common/files.h"
#include "pipeline/path/label_path.h"
#include "pipeline/scene/scene.h"
#include "pipeline/script/script.h"
#include "pipeline/source/source.h"

namespace {

thread_local std::int64_t allocations = 0;

}  // namespace

// glibc's own, under its other name. C++ allocates through malloc too.
extern "C" void* __libc_malloc(size_t bytes);
extern "C" void* __libc_memalign(size_t alignment, size_t bytes);
extern "C" void* malloc(size_t bytes) noexcept {
  ++allocations;
  return __libc_malloc(bytes);
}
extern "C" void* aligned_alloc(size_t alignment, size_t bytes) noexcept {
  ++allocations;
  return __libc_memalign(alignment, bytes);
}

namespace {

using namespace spotter::pipeline;

constexpr int kFrames = 2000;
constexpr int kWarmUpFrames = 30;
constexpr int kVideoFrames = 130;
constexpr Size kFrameSize{1920, 1080};

// They circle, overlap and tremble, and each is missed in one frame of twenty.
std::vector<Label> walkers(int frame, std::mt19937& random) {
  std::normal_distribution<float> noise(0, 1);
  std::vector<Label> labels;
  for (int i = 0; labels.size() < 50; ++i) {
    if (random() % 20 == 0) continue;
    const float angle = i + frame * (i % 2 ? 0.02f : -0.03f);
    labels.push_back(
        {"person", 0, 0.99f - 0.005f * i,
         Box{150 + 170 * (i % 10) + 100 * std::cos(angle) + noise(random),
             120 + 140 * static_cast<int>(i / 10) + 100 * std::sin(angle) + noise(random), 50, 120}});
  }
  return labels;
}

// By the wall clock, which includes the script's process.
template <typename Step>
void time_step(const char* name, const Step& step) {
  std::mt19937 random(1);
  Findings findings{.size = kFrameSize};
  std::vector<double> times;
  for (int frame = 0; frame < kFrames; ++frame) {
    findings.labels = walkers(frame, random);
    findings.events.clear();
    const auto start = std::chrono::steady_clock::now();
    step(findings, frame / 25.0);
    times.push_back(
        std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start).count());
  }
  std::ranges::sort(times);
  fmt::print("{:<44}{:.3f} ms (median), {:.3f} ms (99th percentile)\n", name, times[kFrames / 2],
             times[kFrames * 99 / 100]);
}

void time_scene() {
  SceneOptions options;
  for (const float left : {0.0f, 0.25f, 0.5f, 0.75f}) {
    const Outline hexagon{{{left, 0.5f},
                           {left + 0.05f, 0.1f},
                           {left + 0.2f, 0.1f},
                           {left + 0.25f, 0.5f},
                           {left + 0.2f, 0.9f},
                           {left + 0.05f, 0.9f}}};
    options.zones.push_back({fmt::format("zone {}", left), hexagon, {}, 0.3, 2});
    options.lines.push_back({fmt::format("line {}", left), {{{left, 0}, {left + 0.2f, 1}}}});
  }
  Scene scene(options);
  time_step("Tracks, 4 zones and 4 lines, 50 objects", [&](Findings& findings, double now_s) {
    scene.follow(findings, {}, now_s);
    scene.report(findings);
  });
}

void time_script() {
  const auto file =
      std::filesystem::temp_directory_path() / fmt::format("spotter-{}.py", std::random_device()());
  spotter::write_file_atomically(file, "def process(frame):\n    return frame.labels\n");
  Script script({file}, {.classes = {"person"}});
  remove(file);
  const Transform transform{kFrameSize, whole(kFrameSize), whole({640, 360})};
  time_step("Pass-through script, 50 objects",
            [&](Findings& findings, double) { script.apply(findings, transform, {}); });
}

void time_decoding(const std::string& video) {
  Source source({video});
  source.next();
  const std::clock_t start = std::clock();
  int frames = 0;
  while (source.next()) ++frames;
  fmt::print("{:<44}{:.3f} ms of CPU time\n", "Decoding a frame",
             1e3 * (std::clock() - start) / CLOCKS_PER_SEC / frames);
}

void count_allocations(const std::string& card, const std::string& video) {
  Workspace workspace(load_network(card));
  LabelPath path(*workspace.network(), {.reuse = Reuse::automatic});
  Source source({.location = video, .loop = true});
  std::int64_t total = 0;
  int clean_frames = 0;
  for (int i = 0; i < kVideoFrames; ++i) {
    const std::optional<Frame> frame = source.next();
    const std::int64_t before = allocations;
    path.label(workspace, frame.value());
    if (i < kWarmUpFrames) continue;
    total += allocations - before;
    clean_frames += allocations == before;
  }
  fmt::print("{:<44}{} in {} frames, of which {} had none\n", "Allocations from frame to labels", total,
             kVideoFrames - kWarmUpFrames, clean_frames);
}

}  // namespace

int main(int argc, char** argv) try {
  time_scene();
  time_script();
  if (argc != 3) return 0;
  time_decoding(argv[2]);
  count_allocations(argv[1], argv[2]);
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
