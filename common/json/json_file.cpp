#include "common/json/json_file.h"

#include <algorithm>
#include <charconv>
#include <nlohmann/json.hpp>
#include <set>
#include <sstream>
#include <vector>

#include "common/error.h"
#include "common/files.h"

namespace spotter {
namespace {

constexpr size_t kMaxDepth = 64;
constexpr size_t kMaxKeys = 30'000;  // an ordered object takes time quadratic in its keys

// A first pass that refuses what the library would accept silently, or only slowly.
class SyntaxCheck final : public Json::json_sax_t {
 public:
  explicit SyntaxCheck(std::string_view text) : text_(text), stream_(std::string(text)) {}

  void run() { Json::sax_parse(stream_, this, Json::input_format_t::json, true, /*ignore_comments=*/true); }

  bool null() override { return true; }
  bool boolean(bool) override { return true; }
  bool number_integer(number_integer_t) override { return true; }
  bool number_unsigned(number_unsigned_t) override { return true; }
  bool number_float(number_float_t, const string_t&) override { return true; }
  bool string(string_t&) override { return true; }
  bool binary(binary_t&) override { return true; }
  bool start_object(size_t) override { return enter(); }
  bool end_object() override { return leave(); }
  bool start_array(size_t) override { return enter(); }
  bool end_array() override { return leave(); }

  bool key(string_t& name) override {
    if (!keys_.back().insert(name).second)
      refuse(fmt::format("the key \"{}\" appears twice; keep one", name));
    if (keys_.back().size() > kMaxKeys) refuse(fmt::format("an object has over {} keys", kMaxKeys));
    return true;
  }

  bool parse_error(size_t, const std::string&, const Json::exception& error) override {
    // The library's message is "[its code] where - cause", and may quote a token, which may be a password.
    std::string_view cause = error.what();
    const size_t dash = cause.find(" - ");
    cause.remove_prefix(dash == std::string_view::npos ? cause.find(']') + 2 : dash + 3);
    refuse(fmt::format("not valid JSON in UTF-8: {:.200}", cause.substr(0, cause.find("; last read"))));
  }

 private:
  bool enter() {
    if (keys_.size() == kMaxDepth) refuse(fmt::format("nested deeper than {} levels", kMaxDepth));
    keys_.emplace_back();
    return true;
  }

  bool leave() {
    keys_.pop_back();
    return true;
  }

  [[noreturn]] void refuse(const std::string& cause) {
    const auto read = text_.substr(0, stream_.rdbuf()->pubseekoff(0, std::ios::cur, std::ios::in));
    const size_t line_start = read.rfind('\n') + 1;
    fail("line {}, column {}: {}", std::ranges::count(read, '\n') + 1,
         std::max<size_t>(read.size() - line_start, 1), cause);
  }

  std::string_view text_;
  std::istringstream stream_;
  std::vector<std::set<std::string>> keys_;  // of each open object or array
};

}  // namespace

Json parse_json(std::string_view text) {
  SyntaxCheck(text).run();
  return Json::parse(text, nullptr, true, /*ignore_comments=*/true);
}

Json read_json_file(const std::filesystem::path& path, std::uint64_t max_bytes) {
  const std::string text = read_file(path, max_bytes);
  return in_context(path.string(), [&] { return parse_json(text); });
}

std::string format_json(const Json& value) {
  return value.dump(2, ' ', false, Json::error_handler_t::replace) + '\n';
}

double shortest_decimal(float value) {
  const std::string text = fmt::format("{}", value);
  double result = value;
  std::from_chars(text.data(), text.data() + text.size(), result);
  return result;
}

}  // namespace spotter
