#include "calibration/database/database.h"

#include <fcntl.h>
#include <sqlite3.h>

#include "common/descriptor.h"
#include "common/error.h"

namespace spotter::calibration {
namespace {

constexpr int kLockPatienceMs = 10'000;

int bind_value(sqlite3_stmt* statement, int position, const Database::Value& value) {
  if (const auto* integer = std::get_if<std::int64_t>(&value.content)) {
    return sqlite3_bind_int64(statement, position, *integer);
  }
  if (const auto* number = std::get_if<double>(&value.content))
    return sqlite3_bind_double(statement, position, *number);
  if (const auto* text = std::get_if<std::string_view>(&value.content)) {
    return sqlite3_bind_text64(statement, position, text->empty() ? "" : text->data(), text->size(),
                               SQLITE_STATIC, SQLITE_UTF8);
  }
  const std::string_view bytes = std::get<Database::Blob>(value.content).bytes;
  return sqlite3_bind_blob64(statement, position, bytes.data(), bytes.size(), SQLITE_STATIC);
}

Database::Row read_row(sqlite3_stmt* statement) {
  Database::Row row(sqlite3_column_count(statement));
  for (int column = 0; column < std::ssize(row); ++column) {
    if (const int type = sqlite3_column_type(statement, column);
        type == SQLITE_INTEGER || type == SQLITE_FLOAT) {
      row[column] = {sqlite3_column_int64(statement, column), sqlite3_column_double(statement, column)};
    } else if (const void* bytes = sqlite3_column_blob(statement, column)) {
      row[column].text.assign(static_cast<const char*>(bytes), sqlite3_column_bytes(statement, column));
    }
  }
  return row;
}

// SQLite would let everybody read a file that it makes. An existing one is not opened, because closing it
// would drop the locks of this process's other connections.
void create_privately(const std::filesystem::path& file) {
  std::error_code error;
  std::filesystem::create_directories(file.parent_path(), error);
  if (error) fail("cannot make {}: {}", file.parent_path().string(), error.message());
  const Descriptor created(::open(file.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0660));
  if (created.get() < 0 && errno != EEXIST) fail("cannot write {}: {}", file.string(), system_message());
}

}  // namespace

std::int64_t to_milliseconds(Time time) {
  return std::chrono::duration_cast<std::chrono::milliseconds>(time.time_since_epoch()).count();
}

// It keeps the rollback journal: unlike a write-ahead log, that writes a picture once, and needs no room on
// the disk for reading.
Database::Database(std::filesystem::path file, int format_version, const char* schema)
    : file_(std::move(file)), connection_(nullptr, sqlite3_close) {
  create_privately(file_);
  sqlite3* connection = nullptr;
  const int status = sqlite3_open_v2(file_.c_str(), &connection, SQLITE_OPEN_READWRITE, nullptr);
  connection_.reset(connection);
  check(status);
  sqlite3_busy_timeout(connection, kLockPatienceMs);
  // EXTRA also syncs the removal of the journal, which is the commit.
  run_script("PRAGMA synchronous = EXTRA; PRAGMA cache_size = -256");
  const auto version = [&] { return run("PRAGMA user_version")[0][0].integer; };
  if (version() == 0) {
    run_script("PRAGMA auto_vacuum = FULL");
    transaction([&] {
      if (version() == 0) run_script(fmt::format("{}; PRAGMA user_version = {}", schema, format_version));
    });
  }
  if (version() != format_version) {
    fail("{} has format {}, and this Spotter reads format {}; upgrade Spotter or move the file away",
         file_.string(), version(), format_version);
  }
}

std::vector<Database::Row> Database::run(const char* statement, std::initializer_list<Value> arguments) {
  sqlite3_stmt* prepared = nullptr;
  check(sqlite3_prepare_v2(connection_.get(), statement, -1, &prepared, nullptr));
  const std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)> owner(prepared, sqlite3_finalize);
  int position = 0;
  for (const Value& argument : arguments) check(bind_value(prepared, ++position, argument));
  std::vector<Row> rows;
  for (int status = 0; (status = sqlite3_step(prepared)) != SQLITE_DONE;) {
    if (status != SQLITE_ROW) check(status);
    rows.push_back(read_row(prepared));
  }
  return rows;
}

void Database::transaction(const std::function<void()>& work) {
  run("BEGIN IMMEDIATE");
  try {
    work();
    run("COMMIT");
  } catch (...) {
    // After a full disk SQLite has rolled back already, and this fails harmlessly.
    sqlite3_exec(connection_.get(), "ROLLBACK", nullptr, nullptr, nullptr);
    throw;
  }
}

void Database::run_script(const std::string& script) {
  check(sqlite3_exec(connection_.get(), script.c_str(), nullptr, nullptr, nullptr));
}

void Database::check(int status) const {
  if (status == SQLITE_OK) return;
  const bool damaged = status == SQLITE_CORRUPT || status == SQLITE_NOTADB;
  fail("{}: {}{}", file_.string(), sqlite3_errmsg(connection_.get()),
       damaged ? "; move it away to start afresh" : "");
}

}  // namespace spotter::calibration
