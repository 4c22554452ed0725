#include "pipeline/input/resampler.h"

#include <gtest/gtest.h>
#include <hwy/targets.h>
#include <sys/mman.h>
#include <unistd.h>

#include <random>

#include "tests/pipeline/input/plain_resampler.h"

namespace spotter::pipeline {
namespace {

constexpr std::uint8_t kUntouched = 0xA5;

class RandomCase {
 public:
  explicit RandomCase(unsigned seed) : random_(seed) {
    FrameFormat& format = frame.format;
    const int longest = number(0, 3) == 0 ? 6 : 150;
    format.stored = {number(1, longest), number(1, longest / 3)};
    format.orientation = exif_orientation(number(1, 8));
    format.colour = static_cast<ColourModel>(number(0, 2));
    format.matrix = number(0, 1) ? kBt601 : kBt709;
    format.full_range = number(0, 1);
    format.bits = std::array{8, 8, 10, 16}[number(0, 3)];
    format.shift = format.bits == 10 ? 6 * number(0, 1) : 0;
    for (int c = 0; c < format.components(); ++c) add_component(c);

    size = {number(1, 50), number(1, 20)};
    order = static_cast<ChannelOrder>(number(0, 2));
    transform = {format.upright(), part_of(format.upright()), part_of(size),
                 static_cast<Filter>(number(0, 1))};
  }

  Frame frame;
  Transform transform;
  Size size;
  ChannelOrder order;

 private:
  int number(int least, int most) { return std::uniform_int_distribution(least, most)(random_); }

  Rect part_of(Size room) {
    if (number(0, 1)) return whole(room);
    const int x = number(0, room.width - 1);
    const int y = number(0, room.height - 1);
    return {x, y, number(1, room.width - x), number(1, room.height - y)};
  }

  // Memory that ends at an unreadable page, so that reading past a plane's last sample crashes.
  std::uint8_t* guarded(size_t bytes) {
    const size_t page = sysconf(_SC_PAGESIZE);
    const size_t usable = (bytes + page - 1) / page * page;
    void* start = mmap(nullptr, usable + page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    memory_.emplace_back(start, [=](void* mapped) { munmap(mapped, usable + page); });
    std::uint8_t* end = static_cast<std::uint8_t*>(start) + usable;
    mprotect(end, page, PROT_NONE);
    return end - bytes;
  }

  void add_component(int c) {
    FrameFormat& format = frame.format;
    const bool chroma = format.colour == ColourModel::yuv && c > 0;
    format.layout[c] = {number(1, 4) * format.sample_bytes(), chroma ? number(0, 2) : 0,
                        chroma ? number(0, 1) : 0};
    const Size samples = format.component_size(c);
    const int row_bytes = (samples.width - 1) * format.layout[c].step + format.sample_bytes();
    const int stride = row_bytes + format.sample_bytes() * number(0, 5);
    const int bytes = stride * (samples.height - 1) + row_bytes;
    std::uint8_t* data = guarded(bytes);
    for (int at = 0; at < bytes; at += format.sample_bytes()) {
      const int value = number(0, (1 << format.bits) - 1) << format.shift;
      for (int part = 0; part < format.sample_bytes(); ++part) data[at + part] = value >> (8 * part);
    }
    frame.components[c] = {data, stride};
  }

  std::mt19937 random_;
  std::vector<std::shared_ptr<void>> memory_;
};

std::vector<double> expected_bytes(const RandomCase& given) {
  const int channels = channel_count(given.order);
  std::vector<double> bytes(static_cast<size_t>(given.size.width) * given.size.height * channels, kUntouched);
  const Rect& target = given.transform.target;
  for (int y = 0; y < target.height; ++y) {
    for (int x = 0; x < target.width; ++x) {
      std::ranges::copy(plain::pixel(given.frame, given.transform, given.order, x, y),
                        bytes.begin() + ((target.y + y) * given.size.width + target.x + x) * channels);
    }
  }
  return bytes;
}

double worst_error(Resampler& resampler, const RandomCase& given, const std::vector<double>& expected) {
  AnyPicture any = make_picture(given.order, given.size);
  return std::visit(
      [&](auto& picture) {
        std::ranges::fill(picture.bytes(), kUntouched);
        resampler.resample(given.frame, given.transform, picture.canvas());
        double worst = 0;
        for (size_t i = 0; i < expected.size(); ++i)
          worst = std::max(worst, std::abs(picture.bytes()[i] - expected[i]));
        return worst;
      },
      any);
}

TEST(Resampler, MatchesItsPlainTwinOnEveryInstructionSet) {
  const auto targets = hwy::SupportedAndGeneratedTargets();
  Resampler resampler;
  for (unsigned seed = 0; seed < 600; ++seed) {
    const RandomCase given(seed);
    const std::vector<double> expected = expected_bytes(given);
    for (const auto target : targets) {
      hwy::SetSupportedTargetsForTest(target);
      // Half a level of rounding, and a little for the 14-bit weights.
      EXPECT_LE(worst_error(resampler, given, expected), 0.6)
          << "seed " << seed << " on " << hwy::TargetName(target);
    }
  }
  hwy::SetSupportedTargetsForTest(0);
}

TEST(Resampler, TurnsEachExifOrientationUpright) {
  // How a camera stores the picture 1 2 3 / 4 5 6 under each tag.
  const std::vector<std::vector<std::uint8_t>> stored{
      {1, 2, 3, 4, 5, 6}, {3, 2, 1, 6, 5, 4}, {6, 5, 4, 3, 2, 1}, {4, 5, 6, 1, 2, 3},
      {1, 4, 2, 5, 3, 6}, {3, 6, 2, 5, 1, 4}, {6, 3, 5, 2, 4, 1}, {4, 1, 5, 2, 6, 3}};
  for (int tag = 1; tag <= 8; ++tag) {
    const Size size = tag <= 4 ? Size{3, 2} : Size{2, 3};
    Frame frame = frame_of(PictureView<ChannelOrder::gray>{stored[tag - 1].data(), size, size.width});
    frame.format.orientation = exif_orientation(tag);
    const RgbPicture upright = to_rgb(frame);
    ASSERT_EQ(upright.size(), (Size{3, 2}));
    for (int i = 0; i < 6; ++i) EXPECT_EQ(upright.bytes()[3 * i], i + 1) << "tag " << tag;
  }
}

}  // namespace
}  // namespace spotter::pipeline
