#include "pipeline/source/playback.h"

#include <gst/video/video.h>

#include <tuple>

#include "pipeline/source/lending_pool.h"
#include "pipeline/source/sample_frame.h"
#include "pipeline/source/stream_colour.h"

namespace spotter::pipeline {
namespace {

// GstAutoplugSelectResult, which no public header has.
enum AutoplugChoice { kAutoplugTry = 0, kAutoplugSkip = 2 };

constexpr double kAssumedFrameRate = 25;

// GLib wakes its pooled threads in a way that ThreadSanitizer cannot see. This counter states the order: a
// playback is whole before its callbacks run.
std::atomic<unsigned> playbacks_started{0};

Playback& playback_of(gpointer data) {
  std::ignore = playbacks_started.load(std::memory_order_acquire);
  return *static_cast<Playback*>(data);
}

std::string_view media_type(GstCaps* caps) {
  return caps && gst_caps_get_size(caps) > 0 ? gst_structure_get_name(gst_caps_get_structure(caps, 0)) : "";
}

gboolean may_hold_video(GstElement*, GstPad*, GstCaps* caps, gpointer) {
  const std::string_view type = media_type(caps);
  return !type.starts_with("audio/") && !type.starts_with("text/") && !type.starts_with("subpicture/");
}

gint skip_hardware(GstElement*, GstPad*, GstCaps*, GstElementFactory* factory, gpointer) {
  return is_kind(factory, "Hardware") ? kAutoplugSkip : kAutoplugTry;
}

// Left alone, each decoder starts a thread for every CPU.
void cap_threads(GstElement* decoder, int threads) {
  for (const char* property : {"max-threads", "n-threads", "threads"}) {
    if (g_object_class_find_property(G_OBJECT_GET_CLASS(decoder), property)) {
      gst_util_set_object_arg(G_OBJECT(decoder), property, std::to_string(threads).c_str());
    }
  }
}

// A decoder copies each frame out of its own padded buffer, unless it hears that any strides will do and
// gets a pool that can pad.
void offer_padded_buffers(GstQuery* allocation, bool lending) {
  gst_query_add_allocation_meta(allocation, GST_VIDEO_META_API_TYPE, nullptr);
  GstCaps* caps = nullptr;
  gst_query_parse_allocation(allocation, &caps, nullptr);
  GstVideoInfo info;
  if (!caps || !gst_video_info_from_caps(&info, caps)) return;
  const auto pool = lending ? make_lending_pool() : GstPtr<GstBufferPool>(gst_video_buffer_pool_new());
  gst_query_add_allocation_pool(allocation, pool.get(), info.size, 0, 0);
}

bool has_known_size(GstElement* source) {
  gint64 bytes = 0;
  return gst_element_query_duration(source, GST_FORMAT_BYTES, &bytes) && bytes > 0;
}

}  // namespace

Playback::Playback(const Location& location, const SourceOptions& options, Listener& listener)
    : location_(location),
      options_(options),
      listener_(listener),
      front_(build_front_end(location, options)),
      rate_limit_(options.max_fps) {
  add_sink();
  connect_decodebin();
  const GstPtr<GstBus> bus(gst_element_get_bus(front_.pipeline.get()));
  const auto on_message = [](GstBus*, GstMessage* message, gpointer self) {
    playback_of(self).hear(GstPtr<GstMessage>(message).get());
    return GST_BUS_DROP;
  };
  gst_bus_set_sync_handler(bus.get(), on_message, this, nullptr);
}

Playback::~Playback() { gst_element_set_state(front_.pipeline.get(), GST_STATE_NULL); }

bool Playback::start() {
  playbacks_started.fetch_add(1, std::memory_order_release);
  const GstStateChangeReturn paused = gst_element_set_state(front_.pipeline.get(), GST_STATE_PAUSED);
  has_live_source_ = paused == GST_STATE_CHANGE_NO_PREROLL;
  if (paused == GST_STATE_CHANGE_FAILURE ||
      gst_element_set_state(front_.pipeline.get(), GST_STATE_PLAYING) == GST_STATE_CHANGE_FAILURE) {
    listener_.on_end({Ending::Kind::broken, "the source does not start"});
  }
  return has_live_source_;
}

bool Playback::is_http_file() const {
  return location_.kind == Location::Kind::http && !is_playlist_ && has_known_size(front_.source);
}

// The converter passes a buffer on untouched, unless its format is a rare one.
void Playback::add_sink() {
  converter_ = add_element(front_.pipeline.get(), "videoconvert");
  GstElement* sink = add_element(front_.pipeline.get(), "appsink");
  const bool camera = location_.kind == Location::Kind::rtsp || location_.kind == Location::Kind::device;
  g_object_set(sink, "caps", frame_caps().get(), "sync", gboolean{options_.realtime && !camera},
               "enable-last-sample", FALSE, "wait-on-eos", FALSE, nullptr);
  gst_element_link(converter_, sink);

  GstAppSinkCallbacks callbacks{};
  callbacks.new_sample = [](GstAppSink* from, gpointer self) {
    try {
      if (const GstPtr<GstSample> sample{gst_app_sink_pull_sample(from)})
        playback_of(self).receive(sample.get());
      return GST_FLOW_OK;
    } catch (const std::exception& error) {
      playback_of(self).listener_.on_end({Ending::Kind::broken, error.what()});
      return GST_FLOW_ERROR;
    }
  };
  gst_app_sink_set_callbacks(GST_APP_SINK(sink), &callbacks, this, nullptr);
  gst_pad_add_probe(
      pad_of(sink, "sink").get(),
      static_cast<GstPadProbeType>(GST_PAD_PROBE_TYPE_EVENT_DOWNSTREAM | GST_PAD_PROBE_TYPE_QUERY_DOWNSTREAM),
      [](GstPad*, GstPadProbeInfo* info, gpointer self) { return playback_of(self).watch_sink(info); }, this,
      nullptr);
}

void Playback::connect_decodebin() {
  const auto on_element =
      +[](GstBin*, GstBin*, GstElement* element, gpointer self) { playback_of(self).adopt_element(element); };
  const auto on_pad = +[](GstElement*, GstPad* pad, gpointer self) { playback_of(self).take_pad(pad); };
  const auto on_unknown_type = +[](GstElement*, GstPad*, GstCaps* caps, gpointer self) {
    const std::lock_guard lock(playback_of(self).mutex_);
    playback_of(self).unknown_type_ = explain_unknown_type(caps);
  };
  const auto on_last_pad = +[](GstElement*, gpointer data) {
    Playback& self = playback_of(data);
    if (gst_pad_is_linked(pad_of(self.converter_, "sink").get())) return;
    const std::lock_guard lock(self.mutex_);
    self.listener_.on_end(
        self.unknown_type_.value_or(Ending{Ending::Kind::hopeless, "there is no video in it"}));
  };
  g_signal_connect(front_.pipeline.get(), "deep-element-added", G_CALLBACK(on_element), this);
  g_signal_connect(front_.decodebin, "pad-added", G_CALLBACK(on_pad), this);
  g_signal_connect(front_.decodebin, "unknown-type", G_CALLBACK(on_unknown_type), this);
  g_signal_connect(front_.decodebin, "no-more-pads", G_CALLBACK(on_last_pad), this);
  g_signal_connect(front_.decodebin, "autoplug-continue", G_CALLBACK(may_hold_video), nullptr);
  if (!options_.hardware_decoding) {
    g_signal_connect(front_.decodebin, "autoplug-select", G_CALLBACK(skip_hardware), nullptr);
  }
  const auto on_data = [](GstPad*, GstPadProbeInfo*, gpointer self) {
    playback_of(self).last_heard_ = Clock::now();
    return GST_PAD_PROBE_OK;
  };
  gst_pad_add_probe(pad_of(front_.decodebin, "sink").get(),
                    static_cast<GstPadProbeType>(GST_PAD_PROBE_TYPE_BUFFER | GST_PAD_PROBE_TYPE_BUFFER_LIST),
                    on_data, this, nullptr);
}

void Playback::adopt_element(GstElement* element) {
  GstElementFactory* factory = gst_element_get_factory(element);
  if (is_kind(factory, "Adaptive")) is_playlist_ = true;
  if (is_kind(factory, "Parser") && is_kind(factory, "Video")) prefer_bitstream_colour(element);
  if (location_.kind == Location::Kind::file && (is_kind(factory, "Demux") || is_kind(factory, "Parser"))) {
    overhear_errors(element);
  }
  // Otherwise decodebin gathers megabytes from an HTTP camera, in case a second stream follows.
  if (is_named(factory, "multipartdemux")) g_object_set(element, "single-stream", TRUE, nullptr);
  if (!is_kind(factory, "Decoder")) return;
  cap_threads(element, options_.decoder_threads);
  // The decoder's output is watched too, since a container need not state the true size.
  const auto refuse_huge = [](GstPad* pad, GstPadProbeInfo*, gpointer self) {
    const auto refusal = explain_huge_picture(GstPtr<GstCaps>(gst_pad_get_current_caps(pad)).get());
    if (refusal) playback_of(self).listener_.on_end(*refusal);
    return refusal ? GST_PAD_PROBE_DROP : GST_PAD_PROBE_OK;
  };
  for (const char* side : {"sink", "src"}) {
    if (const auto pad = pad_of(element, side))
      gst_pad_add_probe(pad.get(), GST_PAD_PROBE_TYPE_BUFFER, refuse_huge, this, nullptr);
  }
  // Elements that follow a decoder in the user's own pipeline may want to write to its pictures.
  if (GST_ELEMENT_PARENT(element) == front_.decodebin) decoder_lends_ = can_lend(factory);
  // A camera is joined between key frames, and what is decoded until the next one is a grey smear.
  if (location_.kind == Location::Kind::rtsp &&
      g_object_class_find_property(G_OBJECT_GET_CLASS(element), "output-corrupt")) {
    g_object_set(element, "output-corrupt", FALSE, nullptr);
  }
  // The probe shares the rate limit with the sink, and so needs a decoder that gives its pictures out
  // on the thread that brings them.
  const bool in_step =
      is_named(factory, "jpegdec") || is_named(factory, "avdec_h264") || is_named(factory, "avdec_h265");
  if (options_.max_fps > 0 && in_step && GST_ELEMENT_PARENT(element) == front_.decodebin) {
    const auto on_picture = [](GstPad* pad, GstPadProbeInfo* info, gpointer self) {
      return playback_of(self).thin_out(pad, GST_PAD_PROBE_INFO_BUFFER(info));
    };
    gst_pad_add_probe(pad_of(element, "sink").get(), GST_PAD_PROBE_TYPE_BUFFER, on_picture, this, nullptr);
  }
}

// decodebin swallows the errors of an element that it is still plugging in. A demuxer that finds a file cut
// may be that quick, and then nothing more would ever happen.
void Playback::overhear_errors(GstElement* element) {
  static constexpr const char* kParentsBus = "spotter-parents-bus";
  const auto pass_on = [](GstBus* own, GstMessage* message, gpointer self) {
    if (GST_MESSAGE_TYPE(message) == GST_MESSAGE_ERROR) playback_of(self).hear(message);
    gst_bus_post(GST_BUS(g_object_get_data(G_OBJECT(own), kParentsBus)), message);
    return GST_BUS_DROP;
  };
  const GstPtr<GstBus> bus(
      GST_BUS(gst_object_ref_sink(g_object_new(GST_TYPE_BUS, "enable-async", FALSE, nullptr))));
  g_object_set_data_full(G_OBJECT(bus.get()), kParentsBus, gst_element_get_bus(element), gst_object_unref);
  gst_bus_set_sync_handler(bus.get(), pass_on, this, nullptr);
  gst_element_set_bus(element, bus.get());
}

void Playback::take_pad(GstPad* pad) {
  const GstPtr<GstCaps> caps(gst_pad_query_caps(pad, nullptr));
  const auto input = pad_of(converter_, "sink");
  if (media_type(caps.get()) == "video/x-raw" && !gst_pad_is_linked(input.get()))
    gst_pad_link(pad, input.get());
}

void Playback::hear(GstMessage* message) {
  if (GST_MESSAGE_TYPE(message) == GST_MESSAGE_EOS) listener_.on_end({});
  // rtspsrc reports each step of its handshake.
  if (GST_MESSAGE_TYPE(message) == GST_MESSAGE_PROGRESS) last_heard_ = Clock::now();
  if (GST_MESSAGE_TYPE(message) != GST_MESSAGE_ERROR) return;
  const std::lock_guard lock(mutex_);
  const bool undecodable = unknown_type_ && GST_MESSAGE_SRC(message) == GST_OBJECT(front_.decodebin);
  listener_.on_end(undecodable ? *unknown_type_ : explain_error(message, location_.kind));
}

GstPadProbeReturn Playback::watch_sink(GstPadProbeInfo* info) {
  if (info->type & GST_PAD_PROBE_TYPE_QUERY_DOWNSTREAM) {
    GstQuery* query = GST_PAD_PROBE_INFO_QUERY(info);
    if (GST_QUERY_TYPE(query) != GST_QUERY_ALLOCATION) return GST_PAD_PROBE_OK;
    offer_padded_buffers(query, decoder_lends_);
    return GST_PAD_PROBE_HANDLED;
  }
  GstEvent* event = GST_PAD_PROBE_INFO_EVENT(info);
  if (GST_EVENT_TYPE(event) == GST_EVENT_TAG) {
    GstTagList* tags = nullptr;
    gst_event_parse_tag(event, &tags);
    const char* tag = nullptr;
    if (gst_tag_list_peek_string_index(tags, GST_TAG_IMAGE_ORIENTATION, 0, &tag)) {
      orientation_ = orientation_of_tag(tag);
    }
  }
  return GST_PAD_PROBE_OK;
}

GstPadProbeReturn Playback::thin_out(GstPad* decoder_input, GstBuffer* picture) {
  const GstPtr<GstCaps> caps(gst_pad_get_current_caps(decoder_input));
  if (!is_unwanted(caps.get(), picture)) return GST_PAD_PROBE_OK;
  last_decoded_ = Clock::now();
  // The sink keeps the pace, and must wait out the frames that never reach it too.
  if (options_.realtime) {
    gst_pad_send_event(pad_of(converter_, "sink").get(),
                       gst_event_new_gap(GST_BUFFER_PTS(picture), GST_BUFFER_DURATION(picture)));
  }
  listener_.on_skip();
  return GST_PAD_PROBE_DROP;
}

bool Playback::is_unwanted(GstCaps* caps, GstBuffer* picture) {
  const std::string_view type = media_type(caps);
  const auto pts_ns = static_cast<std::int64_t>(GST_BUFFER_PTS(picture));
  // JPEG frames do not depend on each other.
  thinned_early_ = type == "image/jpeg" && GST_BUFFER_PTS_IS_VALID(picture);
  if (thinned_early_) return !rate_limit_.admits(pts_ns);
  if ((type != "video/x-h264" && type != "video/x-h265") || !GST_BUFFER_PTS_IS_VALID(picture)) return false;

  const char* packing = gst_structure_get_string(gst_caps_get_structure(caps, 0), "stream-format");
  const NalFormat format{.h265 = type == "video/x-h265",
                         .start_codes = g_strcmp0(packing, "byte-stream") == 0};
  GstMapInfo bytes;
  if (!gst_buffer_map(picture, &bytes, GST_MAP_READ)) return false;
  const bool is_key = starts_group({bytes.data, bytes.size}, format);
  gst_buffer_unmap(picture, &bytes);
  return group_skipper_.skips(pts_ns, is_key);
}

void Playback::receive(GstSample* sample) {
  last_heard_ = last_decoded_ = Clock::now();
  if (!facts_) {
    first_frame_ = Clock::now();
    facts_ = facts(sample);
    listener_.on_start(*facts_);
  }
  const std::int64_t pts_ns = timestamp(sample);
  if (!thinned_early_) {
    const bool wanted = rate_limit_.admits(pts_ns);
    group_skipper_.decoded(static_cast<std::int64_t>(GST_BUFFER_PTS(gst_sample_get_buffer(sample))),
                           rate_limit_.wait_ns(pts_ns));
    if (!wanted) return listener_.on_skip();
  }
  Frame frame = frame_of_sample(sample, orientation_);
  frame.stamp.pts_ns = pts_ns;
  frame.stamp.time = std::chrono::system_clock::now();
  listener_.on_frame(std::move(frame));
}

StreamFacts Playback::facts(GstSample* sample) const {
  StreamFacts facts;
  gint64 duration = 0;
  if (gst_pad_peer_query_duration(pad_of(converter_, "sink").get(), GST_FORMAT_TIME, &duration) &&
      duration > 0) {
    facts.duration_ns = duration;
  }
  int frames = 0;
  int seconds = 1;
  gst_structure_get_fraction(gst_caps_get_structure(gst_sample_get_caps(sample), 0), "framerate", &frames,
                             &seconds);
  facts.frame_rate = static_cast<double>(frames) / seconds;
  if (location_.kind == Location::Kind::http) {
    facts.endless = is_playlist_ ? facts.duration_ns == 0 : !is_http_file();
  } else {
    facts.endless = has_live_source_ || (location_.kind != Location::Kind::file && front_.source);
  }
  return facts;
}

// Raw bitstreams and HTTP cameras give frames without a time.
std::int64_t Playback::timestamp(GstSample* sample) {
  const GstClockTime pts = GST_BUFFER_PTS(gst_sample_get_buffer(sample));
  const GstSegment* segment = gst_sample_get_segment(sample);
  const GstClockTime position = GST_CLOCK_TIME_IS_VALID(pts) && segment->format == GST_FORMAT_TIME
                                    ? gst_segment_to_stream_time(segment, GST_FORMAT_TIME, pts)
                                    : GST_CLOCK_TIME_NONE;
  std::int64_t pts_ns = next_pts_ns_;
  if (GST_CLOCK_TIME_IS_VALID(position)) {
    if (!origin_ns_) origin_ns_ = facts_->endless ? position : 0;
    pts_ns = std::max<std::int64_t>(static_cast<std::int64_t>(position) - *origin_ns_, 0);
  } else if (facts_->endless) {
    pts_ns = std::chrono::nanoseconds(Clock::now() - first_frame_).count();
  }
  next_pts_ns_ = pts_ns + static_cast<std::int64_t>(
                              1e9 / (facts_->frame_rate > 0 ? facts_->frame_rate : kAssumedFrameRate));
  return pts_ns;
}

}  // namespace spotter::pipeline
