#include <yaml-cpp/yaml.h>

#include <algorithm>
#include <set>

#include "calibration/annotations/formats.h"
#include "calibration/annotations/text.h"
#include "common/error.h"
#include "pipeline/card/label_file.h"

namespace spotter::calibration {
namespace {

constexpr int kMaxYoloClasses = 1'000'000;

// Under labels/ where the image is under images/, or else beside it. Empty if there is none.
Path yolo_label_file(const Path& image) {
  const Path beside = Path(image).replace_extension(".txt");
  for (Path folder = image.parent_path(); folder.has_relative_path(); folder = folder.parent_path()) {
    if (folder.filename() != "images" && folder.filename() != "JPEGImages") continue;
    Path apart = folder.parent_path() / "labels" / beside.lexically_relative(folder);
    if (exists(apart)) return apart;
  }
  return exists(beside) ? beside : Path();
}

// Centre and size, perhaps with a score after them, or the points of an outline.
Box yolo_box(const std::vector<float>& values) {
  if (values.size() <= 5) {
    const float half_width = values[2] / 2;
    const float half_height = values[3] / 2;
    return box_from_corners(values[0] - half_width, values[1] - half_height, values[0] + half_width,
                            values[1] + half_height);
  }
  std::array<std::vector<float>, 2> axes;
  for (size_t i = 0; i < values.size(); ++i) axes[i % 2].push_back(values[i]);
  return box_from_corners(std::ranges::min(axes[0]), std::ranges::min(axes[1]), std::ranges::max(axes[0]),
                          std::ranges::max(axes[1]));
}

Truth read_yolo_line(const std::string& line, const std::vector<std::string>& classes,
                     ClassNumbers& numbers) {
  std::vector<float> values;
  for (const std::string& word : words_of(line)) {
    const auto number = to_number(word);
    if (!number) fail("\"{:.40}\" is not a number", word);
    values.push_back(*number);
  }
  if (values.size() < 5 || (values.size() > 6 && values.size() % 2 == 0)) {
    fail("expected a class with x, y, width and height, or with the points of an outline");
  }
  const float number = values.front();
  values.erase(values.begin());
  const int limit = classes.empty() ? kMaxYoloClasses : classes.size();
  if (number < 0 || number >= limit || number != static_cast<int>(number)) {
    fail("the class is not a whole number from 0 to {}", limit - 1);
  }
  if (std::ranges::max(values) > 1.5f) fail("positions must be fractions of the picture, not pixels");
  const int index = static_cast<int>(number);
  return {numbers.of(classes.empty() ? std::to_string(index) : classes[index]), yolo_box(values)};
}

std::vector<Truth> read_yolo_labels(const Path& file, const std::vector<std::string>& classes,
                                    ClassNumbers& numbers) {
  std::vector<Truth> truths;
  for (const std::string& line : lines_of(read_text(file))) {
    if (line.starts_with('#')) continue;
    truths.push_back(in_context(fmt::format("in {}, \"{:.60}\"", file.filename().string(), line),
                                [&] { return read_yolo_line(line, classes, numbers); }));
  }
  return truths;
}

// The library knows no line that ends in a carriage return alone.
YAML::Node load_yaml(const Path& file) {
  std::string text = read_text(file);
  if (text.find('\n') == std::string::npos) std::ranges::replace(text, '\r', '\n');
  return YAML::Load(text);
}

std::vector<std::string> yaml_classes(const YAML::Node& names) {
  if (!names) return {};
  if (!names.IsMap()) return names.as<std::vector<std::string>>();
  std::vector<std::string> classes(names.size());
  for (const auto& entry : names) {
    const auto index = entry.first.as<size_t>();
    if (index >= classes.size()) fail("\"names\" must be numbered from 0 without gaps");
    classes[index] = entry.second.as<std::string>();
  }
  return classes;
}

// The file's own paths often suit only its author's machine, so their ends are tried too.
Path find_yaml_place(const Path& folder, const Path& root, const Path& place) {
  std::error_code closed_to_us;
  if (exists(folder / root / place, closed_to_us)) return (folder / root / place).lexically_normal();
  for (auto first = place.begin(); first != place.end(); ++first) {
    Path tail;
    for (auto part = first; part != place.end(); ++part) tail /= *part;
    if (!tail.empty() && exists(folder / tail, closed_to_us)) return (folder / tail).lexically_normal();
  }
  return {};
}

Catalogue read_yolo_places(const std::vector<Path>& places, const std::vector<std::string>& classes) {
  Catalogue all{.format = "folder of images"};
  for (const Path& place : places) {
    const Catalogue part = is_directory(place) ? read_image_folder(place) : read_list(place, {});
    all.items.insert(all.items.end(), part.items.begin(), part.items.end());
    all.skipped.insert(all.skipped.end(), part.skipped.begin(), part.skipped.end());
  }
  return with_yolo_labels(std::move(all), classes);
}

Splits yaml_splits(const YAML::Node& yaml, const Path& folder) {
  Splits splits;
  if (!yaml.IsMap()) return splits;
  if (yaml["kpt_shape"]) fail("labels with key points cannot be read; export them as boxes");
  const auto classes = yaml_classes(yaml["names"]);
  for (const auto& entry : yaml) {
    const auto split = entry.first.as<std::string>();
    if (!is_split_name(split) || entry.second.IsNull()) continue;
    const auto names = entry.second.IsSequence() ? entry.second.as<std::vector<std::string>>()
                                                 : std::vector{entry.second.as<std::string>()};
    const auto root = yaml["path"].as<std::string>("");
    splits.emplace(split, [=] {
      std::vector<Path> places;
      for (const std::string& name : names) {
        places.push_back(find_yaml_place(folder, root, name));
        if (places.back().empty())
          fail("{} has no {}, where the split {} should be", folder.string(), name, split);
      }
      return read_yolo_places(places, classes);
    });
  }
  return splits;
}

}  // namespace

Catalogue with_yolo_labels(Catalogue catalogue, const std::vector<std::string>& classes) {
  std::vector<Path> label_files;
  for (const Item& item : catalogue.items) label_files.push_back(yolo_label_file(item.file));
  if (std::ranges::all_of(label_files, &Path::empty)) return catalogue;

  Catalogue labelled{.format = "YOLO text", .labelling = Labelling::boxes, .skipped = catalogue.skipped};
  if (classes.empty()) labelled.format += " without class names, so numbered as the model is";
  std::set<std::string> label_names{"classes.txt"};
  for (const Path& file : label_files) label_names.insert(file.filename());
  std::erase_if(labelled.skipped,
                [&](const Skipped& file) { return label_names.contains(Path(file.name).filename()); });
  ClassNumbers numbers(labelled);
  for (const std::string& name : classes) numbers.of(name);
  for (size_t i = 0; i < label_files.size(); ++i) {
    const Item& item = catalogue.items[i];
    try {
      // An image without a label file shows none of the classes.
      auto truths =
          label_files[i].empty() ? std::vector<Truth>() : read_yolo_labels(label_files[i], classes, numbers);
      labelled.items.push_back({item.name, item.file, std::move(truths), {1, 1}});
    } catch (const Error& error) {
      labelled.skipped.push_back({item.name, error.what()});
    }
  }
  return labelled;
}

std::vector<std::string> find_yolo_classes(const Path& folder) {
  for (const Path& place :
       {folder, folder / "labels", folder.parent_path(), folder.parent_path().parent_path()}) {
    for (const char* name : {"classes.txt", "obj.names"}) {
      if (exists(place / name)) return pipeline::read_label_file(place / name);
    }
    if (!exists(place / "data.yaml")) continue;
    try {
      auto classes = yaml_classes(load_yaml(place / "data.yaml")["names"]);
      if (classes.empty()) fail("{} lists no class under \"names\"", (place / "data.yaml").string());
      return classes;
    } catch (const YAML::Exception& error) {
      fail("{}: {}", (place / "data.yaml").string(), error.what());
    }
  }
  const auto names = files_in(folder, ".names");
  return names.size() == 1 ? pipeline::read_label_file(names.front()) : std::vector<std::string>();
}

Splits read_yolo_yaml(const Path& file) {
  try {
    const YAML::Node yaml = load_yaml(file);
    return in_context(file.string(), [&] { return yaml_splits(yaml, file.parent_path()); });
  } catch (const YAML::Exception& error) {
    fail("{}: {}", file.string(), error.what());
  }
}

Splits find_yolo(const Path& folder, const Path& images) {
  for (const char* extension : {".yaml", ".yml"}) {
    for (const Path& file : files_in(folder, extension)) {
      if (Splits splits = read_yolo_yaml(file); !splits.empty()) return splits;
    }
  }
  if (!images.empty() || !is_directory(folder / "images") || !is_directory(folder / "labels")) return {};
  Splits splits;
  const auto add = [&](const std::string& split, const Path& place) {
    splits.emplace(split, [=] { return read_yolo_places({place}, find_yolo_classes(folder)); });
  };
  for (const Path& place : entries_of(folder / "images")) {
    if (is_split_name(place.filename()) && is_directory(place)) add(place.filename(), place);
  }
  if (splits.empty()) add("", folder / "images");
  return splits;
}

}  // namespace spotter::calibration
