#include "daemon/extension/metrics.h"

#include <fmt/core.h>

namespace spotter::daemon {
namespace {

std::string escaped(std::string_view value) {
  std::string text;
  for (const char c : value) {
    if (c == '\\' || c == '"' || c == '\n') text += '\\';
    text += c == '\n' ? 'n' : c;
  }
  return text;
}

std::string sample_line(const std::string& name, const Metrics::Tags& tags, double value) {
  std::string list;
  for (const auto& [key, text] : tags)
    list += fmt::format("{}{}=\"{}\"", list.empty() ? '{' : ',', key, escaped(text));
  return fmt::format("spotter_{}{}{} {}\n", name, list, list.empty() ? "" : "}", value);
}

}  // namespace

std::string& Metrics::family(const std::string& name, std::string_view type, std::string_view help) {
  std::string& text = families_[name];
  if (text.empty()) text = fmt::format("# HELP spotter_{0} {1}\n# TYPE spotter_{0} {2}\n", name, help, type);
  return text;
}

void Metrics::gauge(const std::string& name, std::string_view help, const Tags& tags, double value) {
  family(name, "gauge", help) += sample_line(name, tags, value);
}

void Metrics::counter(const std::string& name, std::string_view help, const Tags& tags, double value) {
  family(name, "counter", help) += sample_line(name, tags, value);
}

void Metrics::histogram(const std::string& name, std::string_view help, const Tags& tags,
                        const Histogram& seconds) {
  std::string& text = family(name, "histogram", help);
  Tags bucket = tags;
  bucket.emplace_back("le", "");
  std::int64_t so_far = 0;
  for (size_t i = 0; i < seconds.counts.size(); ++i) {
    bucket.back().second = i < Histogram::kBounds.size() ? fmt::format("{}", Histogram::kBounds[i]) : "+Inf";
    text += sample_line(name + "_bucket", bucket, so_far += seconds.counts[i]);
  }
  text += sample_line(name + "_sum", tags, seconds.sum) + sample_line(name + "_count", tags, so_far);
}

std::string Metrics::text() const {
  std::string all;
  for (const auto& [name, text] : families_) all += text;
  return all;
}

}  // namespace spotter::daemon
