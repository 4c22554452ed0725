#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "pipeline/source/source_options.h"

namespace spotter::pipeline {

// What a user's text names. Only text that says so itself is a pipeline; all other text reaches GStreamer
// as the value of a property.
struct Location {
  enum class Kind { file, device, rtsp, http, other_uri, pipeline };

  explicit Location(const SourceOptions& options);

  // `text` without the credentials that a library may have quoted in it.
  std::string scrub(std::string text) const;

  Kind kind = Kind::file;
  std::string target;  // an absolute path, a URI without its user and password, or a description
  std::string user;
  std::string password;

 private:
  void read_uri(const std::string& uri, std::string_view scheme);

  std::vector<std::string> secrets_;
};

}  // namespace spotter::pipeline
