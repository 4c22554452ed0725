#include "pipeline/source/front_end.h"

#include <algorithm>
#include <cerrno>
#include <cmath>
#include <cstring>
#include <fstream>

#include "common/error.h"

namespace spotter::pipeline {
namespace {

void link_elements(GstElement* from, GstElement* to) {
  if (!gst_element_link(from, to)) fail("this source gives nothing that can be decoded");
}

// The first bytes of a file that can be played.
std::string file_signature(const std::string& path) {
  std::error_code error;
  const auto status = std::filesystem::status(path, error);
  if (status.type() == std::filesystem::file_type::not_found) {
    if (path.find(" ! ") != std::string::npos)
      fail("no such file. Start a pipeline description with \"gst:\"");
    fail("no such file. Check the path: it was read as {}", path);
  }
  if (is_directory(status)) fail("this is a folder. Name a video or an image in it");
  if (!error && !is_regular_file(status)) fail("this is not a regular file. Read a pipe with \"gst:fdsrc\"");
  std::ifstream file(path, std::ios::binary);
  if (!file) fail("the file cannot be read: {}", std::strerror(errno));
  std::string signature(3, '\0');
  if (file.read(signature.data(), std::ssize(signature)).gcount() == 0) fail("the file is empty");
  return signature;
}

void read_from_file(FrontEnd& front, const Location& location) {
  const bool is_jpeg = file_signature(location.target) == "\xFF\xD8\xFF";
  GstElement* last = front.source = add_element(front.pipeline.get(), "filesrc");
  g_object_set(front.source, "location", location.target.c_str(), "blocksize", 1 << 16, nullptr);
  if (is_jpeg) {  // only the parser reads the EXIF orientation, and decodebin does not pick it
    last = add_element(front.pipeline.get(), "jpegparse");
    link_elements(front.source, last);
  }
  link_elements(last, front.decodebin);
}

// For an element's own timeouts, which must not come before the source's deadlines.
guint patience_s(const SourceOptions& options) {
  return static_cast<guint>(
      std::min(std::ceil(options.connect_timeout_s + options.silence_timeout_s), 3600.0));
}

void log_in(GstElement* source, const Location& location) {
  g_object_set(source, "location", location.target.c_str(), nullptr);
  if (location.user.empty()) return;
  g_object_set(source, "user-id", location.user.c_str(), "user-pw", location.password.c_str(), nullptr);
}

gboolean is_video_stream(GstElement*, guint, GstCaps* caps, gpointer) {
  return g_strcmp0(gst_structure_get_string(gst_caps_get_structure(caps, 0), "media"), "video") == 0;
}

void link_first_pad(GstElement*, GstPad* pad, gpointer next) {
  const auto input = pad_of(GST_ELEMENT(next), "sink");
  if (!gst_pad_is_linked(input.get())) gst_pad_link(pad, input.get());
}

void read_from_rtsp(FrontEnd& front, const Location& location, const SourceOptions& options) {
  const bool tcp = options.transport == Transport::tcp;
  front.source = add_element(front.pipeline.get(), "rtspsrc");
  log_in(front.source, location);
  gst_util_set_object_arg(G_OBJECT(front.source), "protocols", tcp ? "tcp" : "udp+udp-mcast");
  // TCP keeps packets in order, so there is nothing to wait for.
  g_object_set(front.source, "latency", tcp ? 0 : options.latency_ms, nullptr);
  const guint64 patience_us = guint64{patience_s(options)} * G_USEC_PER_SEC;
  g_object_set(front.source, "timeout", patience_us, "tcp-timeout", patience_us, nullptr);
  g_signal_connect(front.source, "select-stream", G_CALLBACK(is_video_stream), nullptr);

  // Where even decoding cannot keep up, packets would pile up in rtspsrc without bound.
  GstElement* backlog = add_element(front.pipeline.get(), "queue");
  g_object_set(backlog, "max-size-time", guint64{3 * GST_SECOND}, "max-size-bytes", 16 << 20,
               "max-size-buffers", 0, "silent", TRUE, nullptr);
  gst_util_set_object_arg(G_OBJECT(backlog), "leaky", "downstream");
  g_signal_connect(front.source, "pad-added", G_CALLBACK(link_first_pad), backlog);
  link_elements(backlog, front.decodebin);
}

void read_from_http(FrontEnd& front, const Location& location, const SourceOptions& options) {
  front.source = add_http_source(front.pipeline.get(), location, options);
  link_elements(front.source, front.decodebin);
}

void read_from_device(FrontEnd& front, const Location& location) {
  front.source = add_element(front.pipeline.get(), "v4l2src");
  g_object_set(front.source, "device", location.target.c_str(), nullptr);
  link_elements(front.source, front.decodebin);
}

void read_from_other_uri(FrontEnd& front, const Location& location) {
  front.source = gst_element_make_from_uri(GST_URI_SRC, location.target.c_str(), nullptr, nullptr);
  if (!front.source) {
    fail(
        "no GStreamer plug-in reads this URI. Use a path or a file, rtsp, http or https URI; "
        "gstreamer1.0-plugins-bad adds srt and rtmp");
  }
  gst_bin_add(GST_BIN(front.pipeline.get()), front.source);
  g_signal_connect(front.source, "pad-added", G_CALLBACK(link_first_pad), front.decodebin);
  if (pad_of(front.source, "src")) link_elements(front.source, front.decodebin);
}

// The parser also links elements whose pads appear later.
FrontEnd parse_description(const std::string& description) {
  const std::string whole = description + " ! decodebin name=spotter_decodebin";
  const std::unique_ptr<GstParseContext, void (*)(GstParseContext*)> context(gst_parse_context_new(),
                                                                             gst_parse_context_free);
  GError* error = nullptr;
  GstElement* parsed =
      gst_parse_launch_full(whole.c_str(), context.get(), GST_PARSE_FLAG_FATAL_ERRORS, &error);
  const GstPtr<GError> failure(error);
  FrontEnd front{GstPtr<GstElement>(parsed ? GST_ELEMENT(gst_object_ref_sink(parsed)) : nullptr)};
  const std::unique_ptr<gchar*, void (*)(gchar**)> missing(
      gst_parse_context_get_missing_elements(context.get()), g_strfreev);
  if (missing) throw Error(missing_element_message(*missing));
  if (!failure && GST_IS_PIPELINE(parsed)) {
    front.decodebin = GstPtr<GstElement>(gst_bin_get_by_name(GST_BIN(parsed), "spotter_decodebin")).get();
  }
  if (!front.decodebin) {
    fail("the pipeline is not valid: {}. It must end in an element that gives video, with no sink",
         failure ? failure->message : "it has no output");
  }
  return front;
}

}  // namespace

GstElement* add_http_source(GstElement* pipeline, const Location& location, const SourceOptions& options) {
  GstElement* source = add_element(pipeline, "souphttpsrc");
  log_in(source, location);
  // The timeout is for files. A camera meets the source's own deadlines first.
  g_object_set(source, "timeout", patience_s(options), "retries", 0, "blocksize", 1 << 16, nullptr);
  return source;
}

FrontEnd build_front_end(const Location& location, const SourceOptions& options) {
  start_gstreamer();
  if (location.kind == Location::Kind::pipeline) return parse_description(location.target);
  FrontEnd front{make_pipeline()};
  front.decodebin = add_element(front.pipeline.get(), "decodebin");
  if (location.kind == Location::Kind::file) read_from_file(front, location);
  if (location.kind == Location::Kind::device) read_from_device(front, location);
  if (location.kind == Location::Kind::rtsp) read_from_rtsp(front, location, options);
  if (location.kind == Location::Kind::http) read_from_http(front, location, options);
  if (location.kind == Location::Kind::other_uri) read_from_other_uri(front, location);
  return front;
}

}  // namespace spotter::pipeline
