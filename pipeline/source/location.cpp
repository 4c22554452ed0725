#include "pipeline/source/location.h"

#include <cstring>

#include "common/error.h"
#include "pipeline/source/gst.h"

namespace spotter::pipeline {
namespace {

constexpr std::string_view kPipelinePrefix = "gst:";

// In each pattern, group 1 stays and group 2 is hidden. A password may hold any character, so the user
// information of a URI reaches to the last "@".
constexpr const char* kUriUser = R"((^[a-z][a-z0-9+.-]*://)(.*)(?=@))";
constexpr const char* kQuotedUriUser = R"((://)(\S*)(?=@))";
constexpr const char* kQueryValue = R"(([?&][^=&\s]*=)([^&\s"']+))";
constexpr const char* kNamedSecret =
    R"(((?:pass(?:w(?:or)?d|phrase)?|pwd?|token|secret|key)\s*=\s*)("[^"]*"|'[^']*'|[^&\s]+))";

GstPtr<GRegex> secret_pattern(const char* pattern) {
  const auto flags = static_cast<GRegexCompileFlags>(G_REGEX_CASELESS | G_REGEX_RAW | G_REGEX_DOTALL);
  return GstPtr<GRegex>(g_regex_new(pattern, flags, GRegexMatchFlags{}, nullptr));
}

std::string hide(const char* pattern, const std::string& text) {
  return adopt_text(g_regex_replace(secret_pattern(pattern).get(), text.c_str(), -1, 0, "\\1***",
                                    GRegexMatchFlags{}, nullptr));
}

std::string hide_within_text(const std::string& text) {
  return hide(kNamedSecret, hide(kQueryValue, hide(kQuotedUriUser, text)));
}

std::vector<std::string> named_secrets(const std::string& text) {
  const auto pattern = secret_pattern(kNamedSecret);
  GMatchInfo* match = nullptr;
  g_regex_match(pattern.get(), text.c_str(), GRegexMatchFlags{}, &match);
  const GstPtr<GMatchInfo> owner(match);
  std::vector<std::string> secrets;
  for (; g_match_info_matches(match); g_match_info_next(match, nullptr)) {
    std::string value = adopt_text(g_match_info_fetch(match, 2));
    const bool quoted = value.size() >= 2 && (value[0] == '"' || value[0] == '\'');
    secrets.push_back(quoted ? value.substr(1, value.size() - 2) : value);
  }
  return secrets;
}

// People also type a "%" that escapes nothing.
std::string unescaped(const std::string& text) {
  const GstPtr<gchar> plain(g_uri_unescape_string(text.c_str(), nullptr));
  return plain ? plain.get() : text;
}

// In lower case; empty for what is not a URI.
std::string scheme_of(const std::string& text) {
  const char* scheme = g_uri_peek_scheme(text.c_str());
  return scheme && text.compare(std::strlen(scheme), 3, "://") == 0 ? scheme : "";
}

}  // namespace

std::string printable_location(std::string_view location) {
  std::string text(location);
  if (text.starts_with(kPipelinePrefix) || text.find("://") != std::string::npos) {
    return hide_within_text(hide(kUriUser, text));
  }
  return text;
}

Location::Location(const SourceOptions& options)
    : target(options.location), user(options.user), password(options.password) {
  if (target.empty() || target.find('\0') != std::string::npos) fail("this is not a path or a URI");
  const std::string scheme = scheme_of(target);
  if (target.starts_with(kPipelinePrefix)) {
    kind = Kind::pipeline;
    target.erase(0, kPipelinePrefix.size());
  } else if (scheme == "file" || scheme == "v4l2") {
    target = unescaped(target.substr(scheme.size() + 3));
    if (target.starts_with("localhost/")) target.erase(0, target.find('/'));
  } else if (!scheme.empty()) {
    read_uri(options.location, scheme);
  }
  if (kind == Kind::file) {
    target = std::filesystem::absolute(options.base_folder / target).string();
    // By name too, since a camera may be plugged in later.
    if (scheme == "v4l2" || target.starts_with("/dev/video") || target.starts_with("/dev/v4l/")) {
      kind = Kind::device;
    }
    return;
  }
  secrets_ = named_secrets(target);
  secrets_.push_back(password);
  std::erase(secrets_, "");
}

void Location::read_uri(const std::string& uri, std::string_view scheme) {
  kind = scheme.starts_with("rtsp") ? Kind::rtsp : scheme.starts_with("http") ? Kind::http : Kind::other_uri;
  if (kind == Kind::other_uri) return;
  const size_t start = scheme.size() + 3;
  const size_t at = uri.rfind('@', uri.find('/', start));
  target = std::string(scheme) + "://" + uri.substr(at == std::string::npos ? start : at + 1);
  if (at != std::string::npos) {
    const std::string login = uri.substr(start, at - start);
    const size_t colon = login.find(':');
    if (user.empty()) user = unescaped(login.substr(0, colon));
    if (password.empty() && colon != std::string::npos) password = unescaped(login.substr(colon + 1));
  }
  if (!g_uri_is_valid(target.c_str(), G_URI_FLAGS_PARSE_RELAXED, nullptr)) {
    fail("this URI has no valid host and port. In a password, write / as %2F");
  }
}

std::string Location::scrub(std::string text) const {
  if (kind == Kind::file || kind == Kind::device) return text;
  for (const std::string& secret : secrets_) {
    for (size_t at = 0; (at = text.find(secret, at)) != std::string::npos; at += 3) {
      text.replace(at, secret.size(), "***");
    }
  }
  return hide_within_text(text);
}

}  // namespace spotter::pipeline
