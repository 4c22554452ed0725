#include "calibration/audit/history.h"

#include <algorithm>
#include <nlohmann/json.hpp>

namespace spotter::calibration {
namespace {

constexpr int kHistoryFormat = 1;
constexpr const char* kHistorySchema = R"(
  CREATE TABLE minutes (
    time_ms INTEGER, version TEXT, frames INTEGER, agreed INTEGER, findings INTEGER, published_agreed INTEGER,
    published INTEGER, error_sum REAL, error_count INTEGER, brightness_sum REAL,
    PRIMARY KEY (time_ms, version)) WITHOUT ROWID;
  CREATE TABLE class_hours (
    time_ms INTEGER, label TEXT, agreed INTEGER, missed INTEGER, invented INTEGER,
    PRIMARY KEY (time_ms, label)) WITHOUT ROWID;
  CREATE TABLE light_hours (time_ms INTEGER, band INTEGER, seconds REAL, PRIMARY KEY (time_ms, band)) WITHOUT ROWID;
  CREATE TABLE events (time_ms INTEGER, name TEXT, alert INTEGER, text TEXT);
  CREATE TABLE evidence (id INTEGER PRIMARY KEY, time_ms INTEGER, basis TEXT, comparison TEXT);
  CREATE TABLE memory (basis TEXT PRIMARY KEY, time_ms INTEGER, text TEXT))";

constexpr int kKeptEvidence = 3000;

Time hour_of(Time time) { return std::chrono::floor<std::chrono::hours>(time); }

std::string comparison_text(const FrameComparison& comparison) {
  nlohmann::json list = nlohmann::json::array();
  for (const auto& [class_index, plain, published, error] : comparison) {
    list.push_back({class_index, plain.agreed, plain.missed, plain.invented, published.agreed,
                    published.missed, published.invented, error.part, error.whole});
  }
  return list.dump();
}

FrameComparison parse_comparison(const std::string& text) {
  FrameComparison comparison;
  for (const auto& n : nlohmann::json::parse(text)) {
    comparison.push_back(
        {n.at(0), {n.at(1), n.at(2), n.at(3)}, {n.at(4), n.at(5), n.at(6)}, {n.at(7), n.at(8)}});
  }
  return comparison;
}

}  // namespace

AuditHistory::AuditHistory(const std::filesystem::path& folder)
    : database_(folder / "audit.sqlite", kHistoryFormat, kHistorySchema) {}

void AuditHistory::add(const AuditNews& news, const std::vector<std::string>& classes, Time now, int days) {
  database_.transaction([&] {
    for (const AuditedFrame& frame : news.frames) add_frame(news, frame, classes);
    for (const auto& [time, name, is_alert, text] : news.events) {
      database_.run("INSERT INTO events VALUES (?, ?, ?, ?)", {time, name, is_alert, text});
    }
    for (const auto& [band, seconds] : news.seconds_by_band) {
      database_.run(
          "INSERT INTO light_hours VALUES (?1, ?2, ?3) ON CONFLICT DO UPDATE SET seconds = seconds + ?3",
          {hour_of(now), band, seconds});
    }
    if (!news.basis.empty())
      database_.run("REPLACE INTO memory VALUES (?, ?, ?)", {news.basis, now, news.memory});
    drop_before(now - std::chrono::days(days));
  });
}

void AuditHistory::add_frame(const AuditNews& news, const AuditedFrame& frame,
                             const std::vector<std::string>& classes) {
  const auto [unused, plain, published, error] = sum_of_classes(frame.comparison);
  database_.run(
      R"(
      INSERT INTO minutes VALUES (?1, ?2, 1, ?3, ?4, ?5, ?6, ?7, ?8, ?9) ON CONFLICT DO UPDATE SET
        frames = frames + 1, agreed = agreed + ?3, findings = findings + ?4,
        published_agreed = published_agreed + ?5, published = published + ?6, error_sum = error_sum + ?7,
        error_count = error_count + ?8, brightness_sum = brightness_sum + ?9)",
      {Time(std::chrono::floor<std::chrono::minutes>(frame.time)), news.version, plain.agreed, plain.total(),
       published.agreed, published.total(), error.part, error.whole, frame.brightness});
  if (frame.comparison.empty()) return;
  database_.run("INSERT INTO evidence VALUES (NULL, ?, ?, ?)",
                {frame.time, news.basis, comparison_text(frame.comparison)});
  for (const ClassComparison& entry : frame.comparison) {
    if (entry.published.total() == 0) continue;
    database_.run(R"(
        INSERT INTO class_hours VALUES (?1, ?2, ?3, ?4, ?5) ON CONFLICT DO UPDATE SET
          agreed = agreed + ?3, missed = missed + ?4, invented = invented + ?5)",
                  {hour_of(frame.time), classes[entry.class_index], entry.published.agreed,
                   entry.published.missed, entry.published.invented});
  }
}

void AuditHistory::drop_before(Time time) {
  for (const std::string table : {"minutes", "class_hours", "light_hours", "events", "evidence", "memory"}) {
    database_.run(("DELETE FROM " + table + " WHERE time_ms < ?").c_str(), {time});
  }
  database_.run("DELETE FROM evidence WHERE id <= (SELECT max(id) FROM evidence) - ?", {kKeptEvidence});
}

std::vector<AuditedFrame> AuditHistory::evidence(const std::string& basis, Time since) {
  std::vector<AuditedFrame> frames;
  for (const auto& row :
       database_.run("SELECT time_ms, comparison FROM evidence WHERE basis = ? AND time_ms >= ? ORDER BY id",
                     {basis, since})) {
    frames.push_back({row[0].time(), 0, parse_comparison(row[1].text)});
  }
  return frames;
}

std::string AuditHistory::memory(const std::string& basis) {
  const auto rows = database_.run("SELECT text FROM memory WHERE basis = ?", {basis});
  return rows.empty() ? "" : rows[0][0].text;
}

std::map<int, double> AuditHistory::seconds_by_band(Time since) {
  std::map<int, double> seconds;
  for (const auto& row : database_.run(
           "SELECT band, sum(seconds) FROM light_hours WHERE time_ms >= ? GROUP BY 1", {hour_of(since)})) {
    seconds[row[0].integer] = row[1].number;
  }
  return seconds;
}

std::vector<AuditHistory::Period> AuditHistory::periods(Time since, std::chrono::minutes length) {
  std::vector<Period> periods;
  for (const auto& row :
       database_.run(R"(
           SELECT time_ms / ?2 * ?2, version, sum(frames), sum(agreed), sum(findings), sum(published_agreed),
             sum(published), sum(error_sum), sum(error_count), sum(brightness_sum) / sum(frames)
           FROM minutes WHERE time_ms > ?1 GROUP BY 1, 2 ORDER BY min(time_ms), max(time_ms))",
                     {since - std::chrono::minutes(1), std::chrono::milliseconds(length).count()})) {
    periods.push_back({row[0].time(),
                       row[1].text,
                       row[2].integer,
                       {row[3].number, row[4].number},
                       {row[5].number, row[6].number},
                       {row[7].number, row[8].number},
                       row[9].number});
  }
  return periods;
}

std::map<std::string, Matches> AuditHistory::classes(Time since) {
  std::map<std::string, Matches> classes;
  for (const auto& row : database_.run("SELECT label, sum(agreed), sum(missed), sum(invented) FROM "
                                       "class_hours WHERE time_ms >= ? GROUP BY 1",
                                       {hour_of(since)})) {
    const auto count = [&](int column) {
      return static_cast<int>(std::min<std::int64_t>(row[column].integer, INT32_MAX / 3));
    };
    classes[row[0].text] = {count(1), count(2), count(3)};
  }
  return classes;
}

std::vector<AuditEvent> AuditHistory::events(Time since, int count) {
  std::vector<AuditEvent> events;
  for (const auto& row :
       database_.run("SELECT * FROM events WHERE time_ms >= ? ORDER BY rowid DESC LIMIT ?", {since, count})) {
    events.push_back({row[0].time(), row[1].text, row[2].integer != 0, row[3].text});
  }
  std::ranges::reverse(events);
  return events;
}

std::string AuditHistory::latest_of(std::string_view one, std::string_view other) {
  const auto rows =
      database_.run("SELECT name FROM events WHERE name IN (?, ?) ORDER BY rowid DESC LIMIT 1", {one, other});
  return rows.empty() ? "" : rows[0][0].text;
}

}  // namespace spotter::calibration
