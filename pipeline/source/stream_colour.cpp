#include "pipeline/source/stream_colour.h"

#include <gst/video/video.h>

#include "pipeline/source/gst.h"

namespace spotter::pipeline {
namespace {

// A copy of the caps that pass the probe; null for any other event.
GstPtr<GstCaps> passing_caps(GstPadProbeInfo* info) {
  GstEvent* event = GST_PAD_PROBE_INFO_EVENT(info);
  if (GST_EVENT_TYPE(event) != GST_EVENT_CAPS) return nullptr;
  GstCaps* caps = nullptr;
  gst_event_parse_caps(event, &caps);
  return GstPtr<GstCaps>(gst_caps_copy(caps));
}

void pass_instead(GstPadProbeInfo* info, GstCaps* caps) {
  gst_event_unref(GST_PAD_PROBE_INFO_EVENT(info));
  info->data = gst_event_new_caps(caps);
}

// All unknown if the caps have none.
GstVideoColorimetry colorimetry_of(GstCaps* caps) {
  GstVideoColorimetry colorimetry{};
  const char* text = gst_structure_get_string(gst_caps_get_structure(caps, 0), "colorimetry");
  if (text) gst_video_colorimetry_from_string(&colorimetry, text);
  return colorimetry;
}

GstPadProbeReturn withhold_container_colour(GstPad*, GstPadProbeInfo* info, gpointer container) {
  if (const auto caps = passing_caps(info)) {
    *static_cast<GstVideoColorimetry*>(container) = colorimetry_of(caps.get());
    gst_structure_remove_field(gst_caps_get_structure(caps.get(), 0), "colorimetry");
    pass_instead(info, caps.get());
  }
  return GST_PAD_PROBE_OK;
}

GstPadProbeReturn fill_in_container_colour(GstPad*, GstPadProbeInfo* info, gpointer container) {
  const auto caps = passing_caps(info);
  GstVideoColorimetry merged = *static_cast<GstVideoColorimetry*>(container);
  if (!caps || merged.matrix == GST_VIDEO_COLOR_MATRIX_UNKNOWN) return GST_PAD_PROBE_OK;
  const GstVideoColorimetry stated = colorimetry_of(caps.get());
  if (stated.matrix != GST_VIDEO_COLOR_MATRIX_UNKNOWN) return GST_PAD_PROBE_OK;
  if (stated.range != GST_VIDEO_COLOR_RANGE_UNKNOWN) merged.range = stated.range;
  const std::string text = adopt_text(gst_video_colorimetry_to_string(&merged));
  gst_caps_set_simple(caps.get(), "colorimetry", G_TYPE_STRING, text.c_str(), nullptr);
  pass_instead(info, caps.get());
  return GST_PAD_PROBE_OK;
}

}  // namespace

void prefer_bitstream_colour(GstElement* parser) {
  const auto input = pad_of(parser, "sink");
  const auto output = pad_of(parser, "src");
  if (!input || !output) return;
  auto* container = g_new0(GstVideoColorimetry, 1);
  g_object_set_data_full(G_OBJECT(parser), "spotter-container-colour", container, g_free);
  gst_pad_add_probe(input.get(), GST_PAD_PROBE_TYPE_EVENT_DOWNSTREAM, withhold_container_colour, container,
                    nullptr);
  gst_pad_add_probe(output.get(), GST_PAD_PROBE_TYPE_EVENT_DOWNSTREAM, fill_in_container_colour, container,
                    nullptr);
}

}  // namespace spotter::pipeline
