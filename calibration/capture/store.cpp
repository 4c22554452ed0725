#include "calibration/capture/store.h"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <numeric>

#include "calibration/capture/packing.h"
#include "common/error.h"
#include "common/json/object_reader.h"

namespace spotter::calibration {
namespace {

constexpr const char* kCaptureFile = "captures.sqlite";
constexpr int kCaptureFormat = 1;
constexpr const char* kCaptureSchema = R"(
  CREATE TABLE frames (
    id INTEGER PRIMARY KEY AUTOINCREMENT, time_ms INTEGER, frame INTEGER, pts_ns INTEGER, accuracy INTEGER,
    band INTEGER, bytes INTEGER, cause TEXT, model_version TEXT, fitting TEXT, transform TEXT,
    predictions TEXT, corrections TEXT, signature BLOB);
  CREATE INDEX frames_by_group ON frames (accuracy, band, corrections IS NOT NULL, id, bytes);
  CREATE TABLE pixels (id INTEGER PRIMARY KEY, picture BLOB, input BLOB);
  CREATE TABLE note (text TEXT);
  INSERT INTO note VALUES (''))";

// What a frame takes in the file beyond its content: rows, the index, and pages that are partly empty.
constexpr std::int64_t kFrameOverheadBytes = 6000;

std::string transform_text(const pipeline::Transform& transform) {
  const auto rect = [](const pipeline::Rect& r) { return Json{r.x, r.y, r.width, r.height}; };
  return Json{{"frame", {transform.frame.width, transform.frame.height}},
              {"source", rect(transform.source)},
              {"target", rect(transform.target)},
              {"filter", transform.filter}}
      .dump();
}

pipeline::Transform parse_transform(const std::string& text) {
  const Json object = Json::parse(text);
  const auto rect = [](const Json& r) { return pipeline::Rect{r.at(0), r.at(1), r.at(2), r.at(3)}; };
  return {{object.at("frame").at(0), object.at("frame").at(1)},
          rect(object.at("source")),
          rect(object.at("target")),
          object.at("filter")};
}

std::string labels_text(const std::vector<StoredLabel>& labels) {
  return stored_labels_json(labels).dump(-1, ' ', false, Json::error_handler_t::replace);
}

std::vector<StoredLabel> parse_labels(const std::string& text) {
  const Json list = Json::parse(text);
  return read_stored_labels(ValueReader(list));
}

}  // namespace

Json stored_labels_json(const std::vector<StoredLabel>& labels) {
  Json list = Json::array();
  for (const auto& [name, confidence, box, crowd] : labels) {
    list.push_back({{"label", name}, {"confidence", shortest_decimal(confidence)}});
    for (const float number : {box.x, box.y, box.width, box.height})
      list.back()["box"].push_back(shortest_decimal(number));
    if (crowd) list.back()["crowd"] = true;
  }
  return list;
}

std::vector<StoredLabel> read_stored_labels(const ValueReader& list) {
  std::vector<StoredLabel> labels;
  for (const ValueReader& item : list.list()) {
    item.object([&](ObjectReader& object) {
      const auto box = object.require("box").list(4, 4);
      const auto number = [&](int i) { return static_cast<float>(box[i].number(i < 2 ? -1e6 : 0, 1e6)); };
      labels.push_back({object.require("label").text(),
                        static_cast<float>(object.number("confidence", 1, -1e30, 1e30)),
                        {number(0), number(1), number(2), number(3)},
                        object.boolean("crowd", false)});
    });
  }
  return labels;
}

std::string fitting_of(const pipeline::Network& network) {
  const pipeline::InputSpec& input = network.card().input;
  return fmt::format("{} {}x{} {} crop {} pad {}", to_string(input.channels), network.width(),
                     network.height(), to_string(input.resize), input.crop, input.pad);
}

bool CaptureStore::exists(const std::filesystem::path& folder) {
  std::error_code unreadable;
  return std::filesystem::exists(folder / kCaptureFile, unreadable);
}

CaptureStore::CaptureStore(const std::filesystem::path& folder)
    : database_(folder / kCaptureFile, kCaptureFormat, kCaptureSchema) {
  // Debian's default would write zeros over each evicted frame, whose pages the file gives back anyway.
  database_.run("PRAGMA secure_delete = FAST");
}

std::vector<CapturedFrame> CaptureStore::frames() {
  std::vector<CapturedFrame> frames;
  for (const auto& row : database_.run(
           "SELECT id, frame, pts_ns, time_ms, accuracy, band, cause, model_version, fitting, transform, "
           "predictions, corrections FROM frames ORDER BY id")) {
    frames.push_back({database_.file().parent_path(),
                      row[0].integer,
                      {row[1].integer, row[2].integer, 0, row[3].time()},
                      static_cast<CaptureSet>(row[4].integer),
                      static_cast<int>(row[5].integer),
                      row[6].text,
                      row[7].text,
                      row[8].text,
                      parse_transform(row[9].text),
                      parse_labels(row[10].text)});
    if (!row[11].text.empty()) frames.back().corrections = parse_labels(row[11].text);
  }
  return frames;
}

std::map<std::int64_t, std::string> CaptureStore::signatures() {
  std::map<std::int64_t, std::string> signatures;
  for (auto& row : database_.run("SELECT id, signature FROM frames"))
    signatures[row[0].integer] = std::move(row[1].text);
  return signatures;
}

std::optional<pipeline::ServedInput> CaptureStore::input(const CapturedFrame& frame) {
  const auto rows = database_.run("SELECT input FROM pixels WHERE id = ?", {frame.id});
  if (rows.empty()) return std::nullopt;
  return pipeline::ServedInput{unpack_picture(rows[0][0].text), frame.transform, frame.stamp};
}

std::optional<std::string> CaptureStore::picture(std::int64_t id) {
  auto rows = database_.run("SELECT picture FROM pixels WHERE id = ?", {id});
  return rows.empty() ? std::nullopt : std::optional(std::move(rows[0][0].text));
}

std::vector<CaptureStore::Group> CaptureStore::groups() {
  std::vector<Group> groups;
  for (const auto& row : database_.run("SELECT accuracy, band, count(*), sum(corrections IS NOT NULL), "
                                       "sum(bytes) FROM frames GROUP BY 1, 2")) {
    groups.push_back({static_cast<CaptureSet>(row[0].integer), static_cast<int>(row[1].integer),
                      row[2].integer, row[3].integer, row[4].integer});
  }
  return groups;
}

CaptureStore::Addition CaptureStore::add(const CapturedFrame& frame, const pipeline::AnyPicture& input,
                                         std::string_view jpeg, std::int64_t quota_bytes,
                                         const std::string& note) {
  const std::string packed = pack_picture(input);
  const std::string predictions = labels_text(frame.predictions);
  const std::int64_t bytes =
      packed.size() + jpeg.size() + predictions.size() + frame.signature.size() + kFrameOverheadBytes;
  if (bytes > quota_bytes) fail("one frame takes {:.2f} MB, which is over the quota; raise it", bytes / 1e6);
  Addition addition;
  database_.transaction([&] {
    auto all = groups();
    const auto used = [&] {
      return std::accumulate(all.begin(), all.end(), std::int64_t{0},
                             [](auto sum, const Group& group) { return sum + group.bytes; });
    };
    while (used() + bytes > quota_bytes) addition.evicted.push_back(evict_one(all));
    addition.id =
        database_
            .run("INSERT INTO frames VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, NULL, ?) RETURNING id",
                 {frame.stamp.time, frame.stamp.index, frame.stamp.pts_ns, static_cast<int>(frame.set),
                  frame.band, bytes, frame.trigger, frame.model_version, frame.fitting,
                  transform_text(frame.transform), predictions, Database::Blob{frame.signature}})[0][0]
            .integer;
    database_.run("INSERT INTO pixels VALUES (?, ?, ?)",
                  {addition.id, Database::Blob{jpeg}, Database::Blob{packed}});
    set_note(note);
  });
  return addition;
}

std::int64_t CaptureStore::evict_one(std::vector<Group>& groups) {
  const auto fullness = [](const Group& group) {
    return (group.frames - group.corrected) /
           (group.set == CaptureSet::accuracy ? kAccuracyShare : 1 - kAccuracyShare);
  };
  Group& fullest = *std::ranges::max_element(groups, {}, fullness);
  if (fullest.frames == fullest.corrected) fail("frames with corrected labels fill the quota; raise it");
  const auto evicted = database_.run(
      "DELETE FROM frames WHERE id = (SELECT min(id) FROM frames WHERE accuracy = ? AND band = ? AND "
      "(corrections IS NOT NULL) = 0) RETURNING id, bytes",
      {static_cast<int>(fullest.set), fullest.band})[0];
  database_.run("DELETE FROM pixels WHERE id = ?", {evicted[0].integer});
  --fullest.frames;
  fullest.bytes -= evicted[1].integer;
  return evicted[0].integer;
}

size_t CaptureStore::correct(const std::map<std::int64_t, std::vector<StoredLabel>>& corrections) {
  size_t found = 0;
  database_.transaction([&] {
    for (const auto& [id, labels] : corrections) {
      found +=
          database_
              .run("UPDATE frames SET corrections = ? WHERE id = ? RETURNING id", {labels_text(labels), id})
              .size();
    }
  });
  return found;
}

void CaptureStore::clear() {
  database_.transaction([&] {
    database_.run("DELETE FROM pixels");
    database_.run("DELETE FROM frames");
  });
}

std::string CaptureStore::note() { return database_.run("SELECT text FROM note").at(0)[0].text; }

void CaptureStore::set_note(const std::string& note) { database_.run("UPDATE note SET text = ?", {note}); }

}  // namespace spotter::calibration
