#pragma once

#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "daemon/streams/stream_status.h"

namespace spotter::daemon {

// One scrape, in Prometheus's text format. Samples may come in any order; "spotter_" is put before names.
class Metrics {
 public:
  using Tags = std::vector<std::pair<std::string, std::string>>;

  void gauge(const std::string& name, std::string_view help, const Tags& tags, double value);
  void counter(const std::string& name, std::string_view help, const Tags& tags, double value);
  void histogram(const std::string& name, std::string_view help, const Tags& tags, const Histogram& seconds);

  std::string text() const;

 private:
  std::string& family(const std::string& name, std::string_view type, std::string_view help);

  std::map<std::string, std::string> families_;
};

}  // namespace spotter::daemon
