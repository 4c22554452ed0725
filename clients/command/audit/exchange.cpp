#include "clients/command/audit/exchange.h"

#include <unistd.h>

#include <nlohmann/json.hpp>

#include "calibration/annotations/formats.h"
#include "calibration/images/image.h"
#include "calibration/jobs/terminal_job.h"
#include "common/error.h"
#include "common/files.h"

namespace spotter::clients {
namespace {

namespace fs = std::filesystem;

// Well within what the control socket takes.
constexpr size_t kRequestBytes = 30'000;

// Such as "frame-20270104100004300-17". The time keeps another stream's frame from passing for this one's.
std::string stem_of(const Json& frame) {
  std::string digits = frame["time"];
  std::erase_if(digits, [](unsigned char letter) { return std::isdigit(letter) == 0; });
  return fmt::format("frame-{}-{}", digits, frame["id"].dump());
}

// Tools put folders before a name and their own marks after it.
std::string stem_within(const std::string& name) {
  const size_t start = name.rfind("frame-");
  return start == std::string::npos ? "" : name.substr(start, name.find_first_of("._ ", start) - start);
}

Json empty_coco(const Json& classes) {
  Json coco{{"info",
             {{"description",
               "Frames captured by Spotter. Unless an image is \"corrected\", it is model-labelled."},
              {"format_version", 1},
              {"model_labelled", false}}},
            {"licenses", Json::array()},
            {"categories", Json::array()},
            {"images", Json::array()},
            {"annotations", Json::array()}};
  for (const Json& name : classes)
    coco["categories"].push_back({{"id", coco["categories"].size() + 1}, {"name", name}});
  return coco;
}

// Frames from before a change of model may have classes that the present one lacks.
size_t category_id(Json& coco, const Json& name) {
  Json& categories = coco["categories"];
  for (const Json& category : categories) {
    if (category["name"] == name) return category["id"];
  }
  categories.push_back({{"id", categories.size() + 1}, {"name", name}});
  return categories.size();
}

void add_to_coco(Json& coco, const Json& frame, bool classifier) {
  const bool corrected = !frame["corrections"].is_null();
  if (!corrected) coco["info"]["model_labelled"] = true;
  coco["images"].push_back({{"id", frame["id"]},
                            {"file_name", stem_of(frame) + ".jpg"},
                            {"width", frame["width"]},
                            {"height", frame["height"]},
                            {"date_captured", frame["time"]},
                            {"model_version", frame["version"]},
                            {"corrected", corrected}});
  for (const Json& label : frame[corrected ? "corrections" : "predictions"]) {
    const Json box = classifier ? Json{0, 0, frame["width"], frame["height"]} : label["box"];
    Json annotation{{"id", coco["annotations"].size() + 1},
                    {"image_id", frame["id"]},
                    {"category_id", category_id(coco, label["label"])},
                    {"bbox", box},
                    {"area", box[2].get<double>() * box[3].get<double>()},
                    {"segmentation", Json::array()},
                    {"iscrowd", label.value("crowd", false) ? 1 : 0}};
    if (!corrected) annotation["score"] = label["confidence"];
    coco["annotations"].push_back(std::move(annotation));
  }
}

Exchanged write_sets(const AskStream& ask, const Json& captured, const fs::path& folder,
                     calibration::Job& job) {
  Exchanged result;
  std::map<std::string, Json> sets;
  job.begin("Exporting", captured["frames"].size());
  for (const Json& frame : captured["frames"]) {
    const Json jpeg = ask("captured_picture", {{"id", frame["id"]}})["jpeg"];
    job.advance();
    if (jpeg.is_null()) {
      result.skipped.push_back({stem_of(frame), "it has just been evicted"});
      continue;
    }
    const std::string set = frame["set"] == "accuracy" ? "accuracy" : "calibration";
    if (!sets.contains(set)) sets[set] = empty_coco(captured["classes"]);
    create_directories(folder / "images" / set);
    write_file_atomically(folder / "images" / set / (stem_of(frame) + ".jpg"),
                          calibration::from_base64(jpeg));
    add_to_coco(sets[set], frame, captured["classifier"]);
    ++result.frames;
  }
  create_directories(folder / "annotations");
  for (const auto& [set, coco] : sets)
    write_file_atomically(folder / "annotations" / ("instances_" + set + ".json"), format_json(coco));
  return result;
}

std::vector<fs::path> coco_files(const fs::path& path) {
  if (!is_directory(path)) return {path};
  auto files =
      calibration::files_in(is_directory(path / "annotations") ? path / "annotations" : path, ".json");
  if (files.empty()) fail("{} holds no COCO JSON file", path.string());
  return files;
}

// Turns the images of COCO files into corrections of captured frames.
class CorrectionReader {
 public:
  CorrectionReader(const Json& captured, const calibration::ClassMap& map)
      : classes_(captured["classes"].get<std::vector<std::string>>()),
        classifier_(captured["classifier"]),
        matcher_(classes_, map) {
    for (const Json& frame : captured["frames"]) frames_[stem_of(frame)] = &frame;
  }

  void add(const calibration::Catalogue& catalogue) {
    skipped.insert(skipped.end(), catalogue.skipped.begin(), catalogue.skipped.end());
    for (const calibration::Item& item : catalogue.items) {
      const auto frame = frames_.find(stem_within(item.name));
      if (frame == frames_.end()) {
        skipped.push_back({item.name, "it is not, or no longer, among this stream's frames"});
      } else if (!item.truths || (classifier_ && item.truths->empty())) {
        skipped.push_back({item.name, "it has no label"});
      } else {
        corrections.push_back(
            {{"id", (*frame->second)["id"]}, {"labels", labels_of(item, catalogue.classes, *frame->second)}});
      }
    }
  }

  std::vector<Json> corrections;
  std::vector<calibration::Skipped> skipped;

 private:
  Json labels_of(const calibration::Item& item, const std::vector<std::string>& names,
                 const Json& frame) const {
    // The tool may have scaled the picture.
    const auto scale = [](const Json& own, int labelled) {
      return labelled > 0 ? own.get<float>() / labelled : 1;
    };
    const float across = scale(frame["width"], item.labelled_size.width);
    const float down = scale(frame["height"], item.labelled_size.height);
    Json labels = Json::array();
    for (const calibration::Truth& truth : item.truths.value_or(std::vector<calibration::Truth>())) {
      const std::string& name = names[truth.class_index];
      const int index =
          in_context(fmt::format("the class \"{}\" (see --map)", name), [&] { return matcher_.find(name); });
      const auto [x, y, width, height] = classifier_ ? pipeline::Box{} : truth.box;
      labels.push_back({{"label", classes_[index]},
                        {"box",
                         {shortest_decimal(x * across), shortest_decimal(y * down),
                          shortest_decimal(width * across), shortest_decimal(height * down)}}});
      if (truth.crowd) labels.back()["crowd"] = true;
    }
    return labels;
  }

  std::vector<std::string> classes_;
  bool classifier_;
  calibration::ClassMatcher matcher_;
  std::map<std::string, const Json*> frames_;
};

}  // namespace

Exchanged export_captures(const AskStream& ask, const fs::path& folder) {
  const fs::path target = (absolute(folder) / "").lexically_normal().parent_path();
  if (exists(target) && !(is_directory(target) && is_empty(target)))
    fail("{} exists; name a new folder", folder.string());
  const Json captured = ask("captured_frames", Json::object());
  if (captured["frames"].empty()) fail("nothing has been captured on this stream");
  const fs::path draft =
      target.parent_path() / fmt::format(".{}.{}.draft", target.filename().string(), ::getpid());
  calibration::TerminalJob terminal;
  try {
    Exchanged result = write_sets(ask, captured, draft, terminal.job());
    rename(draft, target);
    return result;
  } catch (...) {
    std::error_code ignored;
    remove_all(draft, ignored);
    throw;
  }
}

Exchanged import_corrections(const AskStream& ask, const fs::path& path, const calibration::ClassMap& map,
                             bool checked) {
  const Json captured = ask("captured_frames", Json::object());
  CorrectionReader reader(captured, map);
  for (const fs::path& file : coco_files(path)) {
    const calibration::Catalogue catalogue = calibration::read_coco_labels(file);
    if (catalogue.model_labelled && !checked) {
      fail(
          "{} is still marked as model-labelled, and imported labels count as truth; if a person has checked "
          "every image in it, add --checked",
          file.string());
    }
    in_context(file.string(), [&] { reader.add(catalogue); });
  }
  if (reader.corrections.empty()) {
    fail("{} has labels for none of this stream's frames{}", path.string(),
         reader.skipped.empty()
             ? ""
             : fmt::format("; {}: {}", reader.skipped.front().name, reader.skipped.front().reason));
  }
  Exchanged result{.skipped = reader.skipped};
  for (size_t next = 0; next < reader.corrections.size();) {
    Json batch = Json::array();
    for (size_t bytes = 0; next < reader.corrections.size(); ++next) {
      bytes += reader.corrections[next].dump().size();
      if (bytes > kRequestBytes && !batch.empty()) break;
      batch.push_back(reader.corrections[next]);
    }
    const size_t corrected = ask("capture_correct", {{"frames", batch}})["corrected"];
    result.frames += corrected;
    if (corrected < batch.size())
      result.skipped.push_back(
          {fmt::format("{} frames", batch.size() - corrected), "they have just been evicted"});
  }
  return result;
}

}  // namespace spotter::clients
