#pragma once

#include <gst/gst.h>

#include <memory>
#include <string>
#include <string_view>

// Ownership and set-up for GStreamer's C interface.
namespace spotter::pipeline {

struct GstRelease {
  void operator()(GstCaps* caps) const { gst_caps_unref(caps); }
  void operator()(GstSample* sample) const { gst_sample_unref(sample); }
  void operator()(GstMessage* message) const { gst_message_unref(message); }
  void operator()(GError* error) const { g_error_free(error); }
  void operator()(GRegex* regex) const { g_regex_unref(regex); }
  void operator()(GMatchInfo* match) const { g_match_info_free(match); }
  void operator()(gchar* text) const { g_free(text); }
  void operator()(GstElement* element) const { gst_object_unref(element); }
  void operator()(GstPad* pad) const { gst_object_unref(pad); }
  void operator()(GstBufferPool* pool) const { gst_object_unref(pool); }
  void operator()(GstBus* bus) const { gst_object_unref(bus); }
};

template <typename T>
using GstPtr = std::unique_ptr<T, GstRelease>;

// Takes over a string that GLib allocated.
inline std::string adopt_text(gchar* text) { return text ? GstPtr<gchar>(text).get() : ""; }

// Any number of calls, from any thread.
void start_gstreamer();

GstPtr<GstElement> make_pipeline();
// Adds a new element to `bin`, which owns it. If its plug-in is missing, the Error names the package.
GstElement* add_element(GstElement* bin, const char* factory);
GstPtr<GstPad> pad_of(GstElement* element, const char* name);

// The pipeline's end-of-stream or error message; null if neither comes in time.
GstPtr<GstMessage> wait_for_end(GstElement* pipeline, GstClockTime patience);

// What to install for an element that GStreamer does not have.
std::string missing_element_message(std::string_view factory);

bool is_named(GstElementFactory* factory, std::string_view name);
// Whether the factory's class, such as "Codec/Decoder/Video", has this word.
bool is_kind(GstElementFactory* factory, const char* word);

}  // namespace spotter::pipeline
