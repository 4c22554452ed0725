#include "pipeline/source/download.h"

#include <fcntl.h>

#include "common/error.h"
#include "pipeline/source/ending.h"
#include "pipeline/source/front_end.h"

namespace spotter::pipeline {

Descriptor download(const Location& location, const SourceOptions& options,
                    const std::function<bool()>& given_up) {
  std::string name = fmt::format("{}/spotter-XXXXXX", g_get_tmp_dir());
  Descriptor copy(::mkostemp(name.data(), O_CLOEXEC));
  if (copy.get() < 0) fail("cannot keep a copy in {}: {}. Set TMPDIR", g_get_tmp_dir(), system_message());
  ::unlink(name.c_str());

  const GstPtr<GstElement> pipeline = make_pipeline();
  GstElement* source = add_http_source(pipeline.get(), location, options);
  GstElement* sink = add_element(pipeline.get(), "fdsink");
  g_object_set(sink, "fd", copy.get(), "sync", FALSE, nullptr);
  gst_element_link(source, sink);
  gst_element_set_state(pipeline.get(), GST_STATE_PLAYING);
  GstPtr<GstMessage> end;
  while (!end && !given_up()) end = wait_for_end(pipeline.get(), 50 * GST_MSECOND);
  gst_element_set_state(pipeline.get(), GST_STATE_NULL);
  if (end && GST_MESSAGE_TYPE(end.get()) == GST_MESSAGE_ERROR)
    throw Error(explain_error(end.get(), location.kind).reason);
  return copy;
}

}  // namespace spotter::pipeline
