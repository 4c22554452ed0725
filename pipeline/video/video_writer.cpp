#include "pipeline/video/video_writer.h"

#include <fcntl.h>
#include <gst/app/gstappsrc.h>
#include <gst/video/video.h>

#include <cmath>
#include <random>

#include "common/descriptor.h"
#include "common/error.h"
#include "pipeline/source/gst.h"

namespace spotter::pipeline {
namespace {

constexpr guint64 kPicturesAhead = 2;

GstBuffer* wrap(RgbPicture picture) {
  auto* owned = new RgbPicture(std::move(picture));
  const auto bytes = owned->bytes();
  GstBuffer* buffer =
      gst_buffer_new_wrapped_full(GST_MEMORY_FLAG_READONLY, bytes.data(), bytes.size(), 0, bytes.size(),
                                  owned, [](gpointer data) { delete static_cast<RgbPicture*>(data); });
  // GStreamer would assume rows that are padded to four bytes.
  std::array<gsize, GST_VIDEO_MAX_PLANES> offsets{};
  std::array<gint, GST_VIDEO_MAX_PLANES> strides{3 * owned->size().width};
  gst_buffer_add_video_meta_full(buffer, GST_VIDEO_FRAME_FLAG_NONE, GST_VIDEO_FORMAT_RGB, owned->size().width,
                                 owned->size().height, 1, offsets.data(), strides.data());
  return buffer;
}

}  // namespace

struct VideoWriter::State {
  ~State() {
    if (pipeline) gst_element_set_state(pipeline.get(), GST_STATE_NULL);
    ::unlink(draft.c_str());
  }

  [[noreturn]] void refuse(const std::string& cause) const {
    fail("cannot write {}: {}", file.string(), cause);
  }

  // Throws if the pipeline fails meanwhile.
  void await(GstClockTime patience) const {
    const auto message = wait_for_end(pipeline.get(), patience);
    if (!message || GST_MESSAGE_TYPE(message.get()) == GST_MESSAGE_EOS) return;
    GError* error = nullptr;
    gst_message_parse_error(message.get(), &error, nullptr);
    refuse(GstPtr<GError>(error)->message);
  }

  std::filesystem::path file;
  std::filesystem::path draft;
  Descriptor output;
  GstPtr<GstElement> pipeline;
  GstAppSrc* input = nullptr;
  bool started = false;
};

VideoWriter::VideoWriter(std::filesystem::path file) : state_(std::make_unique<State>()) {
  State& state = *state_;
  state.file = std::move(file);
  if (exists(state.file) && !is_regular_file(state.file)) state.refuse("it is not a regular file");
  state.draft = state.file.parent_path() / fmt::format(".{:08x}.draft", std::random_device()());
  state.output = Descriptor(::open(state.draft.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666));
  if (state.output.get() < 0) state.refuse(system_message());

  state.pipeline = make_pipeline();
  const auto add = [&](const char* factory) { return add_element(state.pipeline.get(), factory); };
  GstElement* input = add("appsrc");
  GstElement* converter = add("videoconvert");
  GstElement* encoder = add("x264enc");
  GstElement* muxer = add("mp4mux");
  GstElement* sink = add("fdsink");
  g_object_set(input, "format", GST_FORMAT_TIME, nullptr);
  gst_util_set_object_arg(G_OBJECT(encoder), "speed-preset", "superfast");
  gst_util_set_object_arg(G_OBJECT(encoder), "pass", "qual");
  g_object_set(encoder, "bitrate", 50'000, nullptr);  // only a ceiling
  g_object_set(sink, "fd", state.output.get(), "sync", FALSE, nullptr);
  const GstPtr<GstCaps> playable(gst_caps_from_string("video/x-raw, format=I420, colorimetry=bt709"));
  gst_element_link(input, converter);
  gst_element_link_filtered(converter, encoder, playable.get());
  gst_element_link_many(encoder, muxer, sink, nullptr);
  state.input = GST_APP_SRC(input);
}

VideoWriter::~VideoWriter() = default;

void VideoWriter::write(RgbPicture picture, double time_s, double frame_rate) {
  State& state = *state_;
  if (!std::exchange(state.started, true)) {
    GstVideoInfo info;
    gst_video_info_set_format(&info, GST_VIDEO_FORMAT_RGB, picture.size().width, picture.size().height);
    gst_util_double_to_fraction(frame_rate, &info.fps_n, &info.fps_d);
    gst_app_src_set_caps(state.input, GstPtr<GstCaps>(gst_video_info_to_caps(&info)).get());
    gst_element_set_state(state.pipeline.get(), GST_STATE_PLAYING);
  }
  // A blocking push would never return once the encoder has failed.
  state.await(0);
  while (gst_app_src_get_current_level_buffers(state.input) >= kPicturesAhead) state.await(GST_MSECOND);
  GstBuffer* buffer = wrap(std::move(picture));
  GST_BUFFER_PTS(buffer) = static_cast<GstClockTime>(std::llround(time_s * GST_SECOND));
  // Players leave out a last frame that has no duration.
  GST_BUFFER_DURATION(buffer) = static_cast<GstClockTime>(GST_SECOND / (frame_rate > 0 ? frame_rate : 25));
  gst_app_src_push_buffer(state.input, buffer);
}

void VideoWriter::finish() {
  State& state = *state_;
  if (!state.started) state.refuse("there was no frame");
  gst_app_src_end_of_stream(state.input);
  state.await(GST_CLOCK_TIME_NONE);
  if (::fsync(state.output.get()) != 0 || ::rename(state.draft.c_str(), state.file.c_str()) != 0) {
    state.refuse(system_message());
  }
}

}  // namespace spotter::pipeline
