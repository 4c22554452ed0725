#include "calibration/annotations/open_dataset.h"

#include <fmt/format.h>

#include <algorithm>

#include "calibration/annotations/formats.h"
#include "calibration/annotations/text.h"
#include "calibration/images/image.h"
#include "common/error.h"
#include "common/json/object_reader.h"
#include "common/suggest.h"

namespace spotter::calibration {
namespace {

Splits undivided(std::function<Catalogue()> read) { return {{"", std::move(read)}}; }

Catalogue read_chosen(const Splits& splits, const std::string& wanted) {
  std::vector<std::string> names;
  for (const auto& split : splits) names.push_back(split.first);
  if (wanted.empty() && splits.size() == 1) return splits.begin()->second();
  if (wanted.empty()) fail("the dataset has the splits {}; choose one with --split", fmt::join(names, ", "));
  if (splits.contains(wanted)) return splits.at(wanted)();
  if (splits.contains("")) fail("the dataset is not divided into splits; leave out --split");
  // "val" will do for "val2017".
  const auto begins_so = [&](const std::string& name) { return name.starts_with(wanted); };
  if (std::ranges::count_if(names, begins_so) == 1)
    return splits.at(*std::ranges::find_if(names, begins_so))();
  fail("the dataset has no split \"{}\"; {}", wanted, suggest(wanted, names));
}

// Labels that no index file announces: YOLO text files, or else the names of subfolders.
Catalogue with_implied_labels(Catalogue catalogue, const Path& folder) {
  if (catalogue.labelling != Labelling::none) return catalogue;
  Catalogue numbered = with_yolo_labels(catalogue, {});
  if (numbered.labelling == Labelling::none) return numbered;
  const auto classes = find_yolo_classes(folder);
  return classes.empty() ? numbered : with_yolo_labels(std::move(catalogue), classes);
}

Splits splits_of_folder(const Path& folder, const Path& images) {
  for (const auto find : {find_coco, find_voc, find_yolo}) {
    if (Splits splits = find(folder, images); !splits.empty()) return splits;
  }
  Splits splits;
  for (const auto& list : find_lists(folder, images)) {
    splits.emplace(list.first, [=] { return with_implied_labels(list.second(), folder); });
  }
  if (!splits.empty()) return splits;

  const auto entries = entries_of(folder);
  for (const Path& entry : entries) {
    if (!is_split_name(entry.filename()) || !is_directory(entry)) continue;
    splits.emplace(entry.filename(), [=] { return read_chosen(splits_of_folder(entry, images), ""); });
  }
  // "train" is also a class.
  const auto is_folder = [](const Path& entry) { return is_directory(entry); };
  if (2 * std::ssize(splits) > std::ranges::count_if(entries, is_folder)) return splits;
  if (entries.size() == 1 && entries.front().filename().string().starts_with("VOC")) {
    return splits_of_folder(entries.front(), images);
  }
  return undivided([=] {
    Catalogue catalogue = with_implied_labels(read_image_folder(folder), folder);
    return catalogue.labelling == Labelling::none ? with_folder_classes(std::move(catalogue)) : catalogue;
  });
}

Splits splits_of_file(const Path& file, const Path& images, Job& job) {
  const std::string extension = lower_case(file.extension().string());
  if (extension == ".yaml" || extension == ".yml") {
    Splits splits = read_yolo_yaml(file);
    if (splits.empty()) fail("{} names no \"train\", \"val\" or \"test\" images", file.string());
    return splits;
  }
  return undivided([=, &job] {
    if (extension == ".json") return read_coco(file, images);
    if (extension == ".xml") fail("{} labels one image; name the folder of the dataset", file.string());
    if (file.parent_path().filename() == "ImageSets" ||
        file.parent_path().parent_path().filename() == "ImageSets") {
      return read_voc_split(file, images);
    }
    if (extension == ".txt" || extension == ".csv" || extension == ".tsv") {
      return with_implied_labels(read_list(file, images), file.parent_path());
    }
    if (has_image_extension(file)) return Catalogue{.format = "image", .items = {{file.filename(), file}}};
    return read_video(file, job);
  });
}

void add_first_few(std::vector<std::string>& lines, std::vector<std::string> all, std::string_view what) {
  constexpr size_t kShown = 10;
  const size_t shown = std::min(all.size(), kShown);
  lines.insert(lines.end(), all.begin(), all.begin() + shown);
  if (all.size() > shown) lines.push_back(fmt::format("and {} more {}", all.size() - shown, what));
}

}  // namespace

Catalogue read_catalogue(const Path& path, const DatasetOptions& options, Job& job) try {
  for (const Path& given : {path, options.images.empty() ? path : options.images}) {
    if (!exists(given)) fail("cannot read {}: there is no such file or folder", given.string());
  }
  // Without a final slash, so that its parent is the folder above.
  const Path place = (absolute(path) / "").lexically_normal().parent_path();
  Catalogue catalogue = read_chosen(is_directory(place) ? splits_of_folder(place, options.images)
                                                        : splits_of_file(place, options.images, job),
                                    options.split);
  if (catalogue.items.empty()) {
    const auto& skipped = catalogue.skipped;
    fail("{} holds no usable image{}", path.string(),
         skipped.empty() ? "" : fmt::format("; {}: {}", skipped.front().name, skipped.front().reason));
  }
  return catalogue;
} catch (const std::filesystem::filesystem_error& error) {
  fail("cannot read {}: {}", error.path1().string(), error.code().message());
}

Dataset open_dataset(const Path& path, const std::vector<std::string>& model_classes,
                     const DatasetOptions& options, Job& job) {
  return {read_catalogue(path, options, job), model_classes, options.class_map};
}

ClassMap read_class_map(const std::vector<std::string>& arguments) {
  ClassMap map;
  for (const std::string& argument : arguments) {
    if (const size_t equals = argument.find('='); equals != std::string::npos && !exists(Path(argument))) {
      map[argument.substr(0, equals)] = trimmed(std::string_view(argument).substr(equals + 1));
      continue;
    }
    read_object_file(argument, [&](ObjectReader& file) {
      for (const auto& [theirs, ours] : file.self().entries()) {
        file.find(theirs);
        map[theirs] = ours.is_number() ? std::to_string(ours.integer(0, INT32_MAX)) : ours.text();
      }
    });
  }
  return map;
}

std::vector<std::string> dataset_warnings(const Dataset& dataset) {
  std::vector<std::string> files;
  for (const auto& [name, reason] : dataset.skipped())
    files.push_back(fmt::format("skipped {}: {}", name, reason));
  std::vector<std::string> classes;
  for (const auto& [name, labels, reason] : dataset.unmatched_classes()) {
    classes.push_back(
        fmt::format("left out {} label{} of \"{}\": {}", labels, labels == 1 ? "" : "s", name, reason));
  }
  std::vector<std::string> lines;
  add_first_few(lines, files, "files");
  add_first_few(lines, classes, "classes");
  if (!classes.empty()) lines.emplace_back("to match a class, add --map THEIRS=OURS");
  if (dataset.model_labelled()) {
    lines.emplace_back("this set is model-labelled: its scores show agreement with that model, not accuracy");
  }
  return lines;
}

}  // namespace spotter::calibration
