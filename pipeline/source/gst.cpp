#include "pipeline/source/gst.h"

#include <gst/pbutils/pbutils.h>

#include <cstring>
#include <map>
#include <mutex>

#include "common/error.h"

namespace spotter::pipeline {
namespace {

// Before GStreamer 1.24, the VA-API decoders have no rank and are never chosen. They are registered only
// where a device offers them.
void rank_va_decoders() {
  GList* features = gst_registry_get_feature_list_by_plugin(gst_registry_get(), "va");
  for (GList* item = features; item; item = item->next) {
    if (GST_IS_ELEMENT_FACTORY(item->data) && is_kind(GST_ELEMENT_FACTORY(item->data), "Decoder")) {
      gst_plugin_feature_set_rank(GST_PLUGIN_FEATURE(item->data), GST_RANK_PRIMARY + 1);
    }
  }
  gst_plugin_feature_list_free(features);
}

// rtspsrc forgets its sequence number before its threads have stopped, and complains if a stream begins or
// ends just then. The event keeps a valid number of its own, so nothing is wrong.
void log_unless_harmless(const char* domain, GLogLevelFlags level, const char* text, gpointer) {
  if (g_str_has_prefix(text, "gst_event_set_seqnum: assertion 'seqnum != GST_SEQNUM_INVALID'")) return;
  g_log_default_handler(domain, level, text, nullptr);
}

}  // namespace

void start_gstreamer() {
  static std::once_flag once;
  std::call_once(once, [] {
    gst_init(nullptr, nullptr);
    g_log_set_handler("GStreamer", G_LOG_LEVEL_CRITICAL, log_unless_harmless, nullptr);
    gst_pb_utils_init();
    rank_va_decoders();
  });
}

GstPtr<GstElement> make_pipeline() {
  start_gstreamer();
  return GstPtr<GstElement>(GST_ELEMENT(gst_object_ref_sink(gst_pipeline_new(nullptr))));
}

GstElement* add_element(GstElement* bin, const char* factory) {
  GstElement* element = gst_element_factory_make(factory, nullptr);
  if (!element) throw Error(missing_element_message(factory));
  gst_bin_add(GST_BIN(bin), element);
  return element;
}

GstPtr<GstPad> pad_of(GstElement* element, const char* name) {
  return GstPtr<GstPad>(gst_element_get_static_pad(element, name));
}

GstPtr<GstMessage> wait_for_end(GstElement* pipeline, GstClockTime patience) {
  const GstPtr<GstBus> bus(gst_element_get_bus(pipeline));
  const auto types = static_cast<GstMessageType>(GST_MESSAGE_EOS | GST_MESSAGE_ERROR);
  return GstPtr<GstMessage>(gst_bus_timed_pop_filtered(bus.get(), patience, types));
}

std::string missing_element_message(std::string_view factory) {
  static const std::map<std::string_view, std::string_view> kPackages{
      {"appsink", "base"},      {"appsrc", "base"},     {"decodebin", "base"}, {"videoconvert", "base"},
      {"videotestsrc", "base"}, {"videoscale", "base"}, {"rtspsrc", "good"},   {"souphttpsrc", "good"},
      {"v4l2src", "good"},      {"mp4mux", "good"},     {"jpegparse", "bad"},  {"x264enc", "ugly"}};
  const auto package = kPackages.find(factory);
  if (package == kPackages.end()) {
    return fmt::format(
        "GStreamer has no element \"{}\". Check its name, and install the package that has it: most are in "
        "gstreamer1.0-plugins-good, -bad, -ugly and gstreamer1.0-libav",
        factory);
  }
  return fmt::format(
      "the GStreamer plug-in for \"{}\" is missing. Install the package gstreamer1.0-plugins-{}", factory,
      package->second);
}

bool is_named(GstElementFactory* factory, std::string_view name) {
  return factory && GST_OBJECT_NAME(factory) == name;
}

bool is_kind(GstElementFactory* factory, const char* word) {
  const char* kind =
      factory ? gst_element_factory_get_metadata(factory, GST_ELEMENT_METADATA_KLASS) : nullptr;
  return kind && std::strstr(kind, word);
}

}  // namespace spotter::pipeline
