#include "pipeline/source/ending.h"

#include <fmt/core.h>
#include <gst/pbutils/pbutils.h>

namespace spotter::pipeline {
namespace {

const char* cure_for_resource(int code, Location::Kind location) {
  if (location == Location::Kind::device) {
    return "Check that the camera is plugged in, that nothing else uses it, and that this user is in the "
           "group "
           "\"video\"";
  }
  if (location == Location::Kind::file || location == Location::Kind::pipeline) return "Check the source";
  if (code == GST_RESOURCE_ERROR_NOT_AUTHORIZED) return "Check the user name and the password";
  return "Check the address, the port and the path, and that the camera or server is on";
}

const char* cure_for(const GError& error, Location::Kind location) {
  if (error.domain == GST_RESOURCE_ERROR) return cure_for_resource(error.code, location);
  if (location == Location::Kind::pipeline) return "Try the pipeline with gst-launch-1.0";
  return "Check that it is a whole video or image, not a cut or damaged one";
}

}  // namespace

Ending explain_error(GstMessage* message, Location::Kind location) {
  GError* parsed = nullptr;
  gst_message_parse_error(message, &parsed, nullptr);
  const GstPtr<GError> error(parsed);
  std::string cause = error->message;
  cause.erase(cause.find_last_not_of(". \n") + 1);
  // rtspsrc's words for a refused or lost connection, which make people think of files.
  if (location == Location::Kind::rtsp &&
      g_error_matches(parsed, GST_RESOURCE_ERROR, GST_RESOURCE_ERROR_OPEN_READ_WRITE)) {
    cause = "cannot connect";
  }
  GstObject* origin = GST_MESSAGE_SRC(message);
  const bool hardware =
      GST_IS_ELEMENT(origin) && is_kind(gst_element_get_factory(GST_ELEMENT(origin)), "Hardware");
  if (location == Location::Kind::http &&
      g_error_matches(parsed, GST_RESOURCE_ERROR, GST_RESOURCE_ERROR_SEEK)) {
    return {Ending::Kind::needs_download, cause + ". Download the file"};
  }
  return {hardware ? Ending::Kind::hardware_refused : Ending::Kind::broken,
          fmt::format("{}. {}", cause, cure_for(*error, location))};
}

Ending explain_unknown_type(GstCaps* caps) {
  const GstPtr<GstCaps> fixed(gst_caps_fixate(gst_caps_copy(caps)));
  return {Ending::Kind::hopeless,
          fmt::format(
              "no GStreamer plug-in decodes {}. If this is video, install the packages gstreamer1.0-libav, "
              "gstreamer1.0-plugins-good and gstreamer1.0-plugins-bad",
              adopt_text(gst_pb_utils_get_codec_description(fixed.get())))};
}

std::optional<Ending> explain_huge_picture(GstCaps* caps) {
  constexpr std::int64_t kMaxPixels = std::int64_t{16384} * 8192;
  if (!caps || gst_caps_is_empty(caps)) return std::nullopt;
  int width = 0;
  int height = 0;
  gst_structure_get(gst_caps_get_structure(caps, 0), "width", G_TYPE_INT, &width, "height", G_TYPE_INT,
                    &height, nullptr);
  if (std::int64_t{width} * height <= kMaxPixels) return std::nullopt;
  return Ending{Ending::Kind::hopeless, fmt::format("its frames of {}x{} are over the limit of {} pixels",
                                                    width, height, kMaxPixels)};
}

}  // namespace spotter::pipeline
