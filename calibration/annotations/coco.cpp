#include <cmath>
#include <fstream>
#include <nlohmann/json.hpp>

#include "calibration/annotations/formats.h"
#include "calibration/annotations/text.h"
#include "common/error.h"

namespace spotter::calibration {
namespace {

using nlohmann::json;

// Takes each entry as it is parsed, so that a file of half a gigabyte is never in memory.
class CocoReader {
 public:
  // Whether the parser should keep the value.
  bool take(int depth, json::parse_event_t event, const json& value) {
    constexpr int kDeepest = 64;
    if (depth > kDeepest) fail("nested deeper than {} levels", kDeepest);
    if (event == json::parse_event_t::key && depth == 1) section_ = value;
    if (event == json::parse_event_t::key) return value != "segmentation";
    if (event != json::parse_event_t::object_end || depth != 2 || section_ == "info") return true;
    try {
      add_entry(value);
    } catch (const json::exception& error) {
      fail("in \"{}\", the entry {:.200}: {}", section_, value.dump(), cause_of(error));
    }
    return false;
  }

  Catalogue finish(const json& rest) {
    if (!rest.contains("images")) fail("this is not COCO JSON, which has a list of \"images\"");
    Catalogue catalogue{.format = "COCO JSON"};
    if (rest.contains("annotations")) add_truths(catalogue);
    const json::json_pointer mark("/info/model_labelled");
    catalogue.model_labelled = rest.contains(mark) && rest[mark] == true;
    for (auto& [id, image] : images_) {
      if (const auto fault = faults_.find(id); fault != faults_.end()) {
        catalogue.skipped.push_back({image.name, fault->second});
      } else {
        catalogue.items.push_back(std::move(image));
      }
    }
    return catalogue;
  }

  static std::string_view cause_of(const json::exception& error) {
    const std::string_view message = error.what();
    return message.substr(message.find(']') + 2);
  }

 private:
  struct Annotation {
    json image;
    json category;
    Truth truth;
  };

  // Some tools quote their numbers.
  static json id_of(const json& value) {
    const json number = value.is_string() ? json::parse(value.get<std::string>(), nullptr, false) : value;
    return number.is_number() ? number : value;
  }

  static bool is_set(const json& entry, const json::json_pointer& flag) {
    return entry.contains(flag) && (entry[flag] == true || id_of(entry[flag]) == 1);
  }

  void add_entry(const json& entry) {
    if (section_ == "images") add_image(entry);
    if (section_ == "annotations") add_annotation(entry);
    if (section_ == "categories") {
      const json id = id_of(entry.at("id"));
      if (!categories_.emplace(id, entry.at("name")).second) fail("two categories have the id {}", id.dump());
    }
  }

  void add_image(const json& entry) {
    const auto side = [&](const char* key) {
      const double pixels =
          entry.contains(key) && !entry[key].is_null() ? id_of(entry[key]).get<double>() : 0;
      if (std::abs(pixels) > INT32_MAX) fail("an image's \"{}\" is {} pixels, which cannot be", key, pixels);
      return static_cast<int>(pixels);
    };
    const json id = id_of(entry.at("id"));
    const Item image{.name = entry.at("file_name"), .labelled_size = {side("width"), side("height")}};
    if (!images_.emplace(id, image).second) fail("two images have the id {}", id.dump());
  }

  void add_annotation(const json& entry) {
    const json image = id_of(entry.at("image_id"));
    if (!entry.contains("bbox") || !entry["bbox"].is_array() || entry["bbox"].size() != 4) {
      faults_[image] = "one of its annotations has no \"bbox\" of four numbers";
      return;
    }
    const auto number = [&](int i) { return id_of(entry["bbox"][i]).get<float>(); };
    static const json::json_pointer crowd("/iscrowd");
    const Truth truth{.box = {number(0), number(1), number(2), number(3)}, .crowd = is_set(entry, crowd)};
    if (truth.box.width < 0 || truth.box.height < 0) faults_[image] = "a box has a negative width or height";
    annotations_.push_back({image, id_of(entry.at("category_id")), truth});
  }

  void add_truths(Catalogue& catalogue) {
    catalogue.labelling = Labelling::boxes;
    ClassNumbers numbers(catalogue);
    for (const auto& category : categories_) numbers.of(category.second);
    for (auto& image : images_) image.second.truths.emplace();
    for (Annotation& annotation : annotations_) {
      const auto image = images_.find(annotation.image);
      if (image == images_.end()) {
        catalogue.skipped.push_back({"image_id " + annotation.image.dump(), "not among the \"images\""});
        continue;
      }
      const auto category = categories_.find(annotation.category);
      annotation.truth.class_index = numbers.of(
          category == categories_.end() ? "category_id " + annotation.category.dump() : category->second);
      image->second.truths->push_back(annotation.truth);
    }
  }

  std::string section_;
  std::map<json, Item> images_;  // by id, the order in which pycocotools breaks ties
  std::map<json, std::string> categories_;
  std::map<json, std::string> faults_;  // by image
  std::vector<Annotation> annotations_;
};

// Other JSON files lie in dataset folders too: cards, results, COCO's captions and key points.
bool looks_like_coco(const Path& file) {
  const std::string name = file.filename();
  if (name.starts_with("captions_") || name.starts_with("person_keypoints_")) return false;
  std::ifstream stream(file);
  for (std::string piece; std::getline(stream, piece, '"');) {
    if (piece == "file_name") return true;
  }
  return false;
}

}  // namespace

Catalogue read_coco_labels(const Path& file) {
  std::ifstream stream(file, std::ios::binary);
  if (!stream) fail("cannot read {}: {}", file.string(), std::generic_category().message(errno));
  return in_context(file.string(), [&] {
    CocoReader reader;
    const auto take = [&](int depth, json::parse_event_t event, json& value) {
      return reader.take(depth, event, value);
    };
    try {
      return reader.finish(json::parse(stream, take, true, /*ignore_comments=*/true));
    } catch (const json::exception& error) {
      fail("not valid JSON in UTF-8: {:.300}", CocoReader::cause_of(error));
    }
  });
}

Catalogue read_coco(const Path& file, const Path& images) {
  Catalogue catalogue = read_coco_labels(file);
  in_context(file.string(), [&] { locate_images(catalogue, image_folders(file, images)); });
  return catalogue;
}

Splits find_coco(const Path& folder, const Path& images) {
  Splits splits;
  for (const Path& place : {folder, folder / "annotations"}) {
    for (const Path& file : files_in(place, ".json")) {
      if (!looks_like_coco(file)) continue;
      std::string name = file.stem();
      if (name.starts_with("instances_")) name.erase(0, name.find('_') + 1);
      splits.emplace(name, [=] { return read_coco(file, images); });
    }
  }
  return splits;
}

}  // namespace spotter::calibration
