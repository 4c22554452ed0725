#include <memory>

#include "calibration/annotations/formats.h"
#include "common/error.h"
#include "pipeline/source/source.h"

namespace spotter::calibration {
namespace {

// In software, whose pixels are the same on every machine.
std::shared_ptr<pipeline::Source> open_video(const Path& file, const Job& job) {
  return std::make_shared<pipeline::Source>(pipeline::SourceOptions{
      .location = file, .decoder_threads = job.pool().size(), .hardware_decoding = false});
}

// Containers state their length loosely or not at all, so it is measured.
void list_frames(const Path& file, Job& job, Catalogue& catalogue) {
  const auto source = open_video(file, job);
  try {
    while (source->next()) {
      if (catalogue.items.empty())
        job.begin("Reading the video", source->duration_ns() * 1e-9 * source->frame_rate());
      catalogue.items.push_back({fmt::format("frame {}", catalogue.items.size())});
      job.advance();
    }
  } catch (const Error& error) {
    if (catalogue.items.empty()) throw;
    catalogue.skipped.push_back({fmt::format("frames from {} on", catalogue.items.size()), error.what()});
  }
}

}  // namespace

Catalogue read_video(const Path& file, Job& job) {
  Catalogue catalogue{.format = "video", .sampling = Sampling::consecutive, .sequential = true};
  list_frames(file, job, catalogue);
  catalogue.open = [file](const Job& pass) {
    return [source = open_video(file, pass), next = size_t{0}, &pass](size_t position) mutable {
      while (auto frame = source->next()) {
        pass.throw_if_cancelled();
        if (next++ == position) return Pixels{*frame};
      }
      fail("the video has become shorter");
    };
  };
  return catalogue;
}

}  // namespace spotter::calibration
