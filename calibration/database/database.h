#pragma once

#include <chrono>
#include <concepts>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <initializer_list>
#include <memory>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

struct sqlite3;

namespace spotter::calibration {

using Time = std::chrono::system_clock::time_point;

// Times are stored as milliseconds since 1970.
std::int64_t to_milliseconds(Time time);

// One SQLite file. A commit is on the disk when it returns, and a crash or a full disk undoes only the
// transaction under way. One thread uses it at a time.
class Database {
 public:
  struct Blob {
    std::string_view bytes;
  };

  // An argument of a statement.
  struct Value {
    Value(std::integral auto number) : content(static_cast<std::int64_t>(number)) {}
    Value(Time time) : content(to_milliseconds(time)) {}
    Value(double number) : content(number) {}
    Value(std::string_view text) : content(text) {}
    Value(const std::string& text) : content(std::string_view(text)) {}
    Value(Blob blob) : content(blob) {}

    std::variant<std::int64_t, double, std::string_view, Blob> content;
  };

  // Of a result. NULL reads as 0 or as empty.
  struct Cell {
    std::int64_t integer = 0;
    double number = 0;
    std::string text;

    Time time() const { return Time(std::chrono::milliseconds(integer)); }
  };
  using Row = std::vector<Cell>;

  // Makes the file, its folder and its tables if they are missing. Another format version is an Error.
  Database(std::filesystem::path file, int format_version, const char* schema);

  const std::filesystem::path& file() const { return file_; }

  std::vector<Row> run(const char* statement, std::initializer_list<Value> arguments = {});
  void transaction(const std::function<void()>& work);

 private:
  void check(int status) const;
  void run_script(const std::string& script);

  std::filesystem::path file_;
  std::unique_ptr<sqlite3, int (*)(sqlite3*)> connection_;
};

}  // namespace spotter::calibration
