#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "common/json/json_file.h"

namespace spotter {

class ObjectReader;

// One value of a document that a person wrote. Each getter checks type and range, and its Error names
// the place, such as "streams[2].threshold". The document must outlive the reader.
class ValueReader {
 public:
  // File names in the document are relative to `folder`.
  explicit ValueReader(const Json& value, std::filesystem::path folder = {}, std::string place = {});

  const Json& json() const { return *value_; }
  const std::string& place() const { return place_; }
  const std::filesystem::path& folder() const { return folder_; }
  bool is_number() const;
  bool is_text() const;
  bool is_list() const;
  bool is_object() const;

  bool boolean() const;
  double number(double least, double most) const;
  std::int64_t integer(std::int64_t least, std::int64_t most) const;
  std::string text() const;  // never empty
  std::filesystem::path file() const;
  // The position of the text among `names`.
  size_t choice(std::span<const std::string_view> names) const;
  std::vector<ValueReader> list(size_t fewest = 0, size_t most = SIZE_MAX) const;
  // An object whose keys are the user's own, such as class names.
  std::vector<std::pair<std::string, ValueReader>> entries() const;
  // An object with fixed keys. Any key that `read` does not ask for is an Error.
  void object(const std::function<void(ObjectReader&)>& read) const;

  // Throws "place: cause".
  [[noreturn]] void refuse(std::string_view cause) const;

 private:
  friend class ObjectReader;
  ValueReader member(const std::string& key, const Json& value) const;
  [[noreturn]] void expected(std::string_view wanted) const;

  const Json* value_;
  std::filesystem::path folder_;
  std::string place_;
};

class ObjectReader {
 public:
  // Empty where the key is absent or null.
  std::optional<ValueReader> find(const std::string& key);
  // `cure` follows the message that the key is missing.
  ValueReader require(const std::string& key, std::string_view cure = {});

  bool boolean(const std::string& key, bool absent);
  double number(const std::string& key, double absent, double least, double most);
  std::int64_t integer(const std::string& key, std::int64_t absent, std::int64_t least, std::int64_t most);
  std::string text(const std::string& key, const std::string& absent = {});
  std::filesystem::path file(const std::string& key);  // empty if absent
  // `names` lists the enumeration's values in order.
  template <typename Enum>
  Enum choice(const std::string& key, Enum absent, std::span<const std::string_view> names) {
    const auto value = find(key);
    return value ? static_cast<Enum>(value->choice(names)) : absent;
  }
  // Does nothing if the key is absent.
  void object(const std::string& key, const std::function<void(ObjectReader&)>& read);

  const ValueReader& self() const { return self_; }

 private:
  friend class ValueReader;
  explicit ObjectReader(ValueReader self) : self_(std::move(self)) {}
  std::vector<std::string> unasked_keys() const;

  ValueReader self_;
  std::vector<std::string> asked_;
};

// Reads a file that holds one object. Errors name the file, and file names in it come out absolute.
void read_object_file(const std::filesystem::path& path, const std::function<void(ObjectReader&)>& read);

}  // namespace spotter
