#include <algorithm>
#include <array>

#include "calibration/annotations/formats.h"
#include "calibration/annotations/text.h"
#include "calibration/images/image.h"
#include "common/error.h"

namespace spotter::calibration {
namespace {

bool is_hidden(const Path& path) {
  const std::string name = path.filename();
  return name.starts_with('.') || name == "__MACOSX";
}

bool is_file(const Path& path) {
  std::error_code unusable_name;
  return std::filesystem::is_regular_file(path, unusable_name);
}

std::vector<Path> all_entries_of(const Path& folder) {
  std::vector<Path> entries;
  if (!std::filesystem::is_directory(folder)) return entries;
  std::error_code error;
  for (const auto& entry : std::filesystem::directory_iterator(folder, error)) entries.push_back(entry);
  if (error) fail("cannot read {}: {}", folder.string(), error.message());
  std::ranges::sort(entries);
  return entries;
}

// `above` holds the real paths of the folders on the way here, to which a link must not lead back.
void add_images(const Path& root, const Path& folder, std::vector<Path> above, Catalogue& catalogue) {
  above.push_back(std::filesystem::canonical(folder));
  for (const Path& entry : all_entries_of(folder)) {
    const std::string name = entry.lexically_relative(root);
    if (std::error_code broken_link; is_hidden(entry)) {
      catalogue.skipped.push_back({name, "hidden"});
    } else if (!std::filesystem::is_directory(entry, broken_link)) {
      has_image_extension(entry) ? catalogue.items.push_back({name, entry})
                                 : catalogue.skipped.push_back({name, "not named as an image"});
    } else if (std::ranges::count(above, std::filesystem::canonical(entry)) > 0) {
      catalogue.skipped.push_back({name, "a link to a folder above it"});
    } else {
      add_images(root, entry, above, catalogue);
    }
  }
}

}  // namespace

std::vector<Path> entries_of(const Path& folder) {
  auto entries = all_entries_of(folder);
  std::erase_if(entries, is_hidden);
  return entries;
}

std::vector<Path> files_in(const Path& folder, std::string_view extension) {
  auto files = entries_of(folder);
  std::erase_if(files, [&](const Path& file) {
    return lower_case(file.extension().string()) != extension || !is_file(file);
  });
  return files;
}

bool is_split_name(const std::string& name) {
  constexpr std::array kNames{"train", "training",   "trainval", "val",
                              "valid", "validation", "test",     "testing"};
  const std::string without_year = lower_case(name.substr(0, name.find_last_not_of("0123456789") + 1));
  return std::ranges::count(kNames, without_year) > 0;
}

Catalogue read_image_folder(const Path& folder) {
  Catalogue catalogue{.format = "folder of images"};
  add_images(folder, folder, {}, catalogue);
  return catalogue;
}

Catalogue with_folder_classes(Catalogue catalogue) {
  const auto subfolder = [](const Item& item) {
    const size_t slash = item.name.find('/');
    return slash == std::string::npos ? "" : item.name.substr(0, slash);
  };
  const auto has_class = [&](const Item& item) {
    return !subfolder(item).empty() && subfolder(item) != "images";
  };
  const size_t sorted = std::ranges::count_if(catalogue.items, has_class);
  if (2 * sorted <= catalogue.items.size()) return catalogue;
  catalogue.format = "folder per class";
  catalogue.labelling = Labelling::classes;
  ClassNumbers numbers(catalogue);
  for (Item& item : catalogue.items) {
    if (has_class(item)) {
      item.truths = std::vector{Truth{numbers.of(subfolder(item))}};
    } else {
      catalogue.skipped.push_back({item.name, "in no class's folder"});
    }
  }
  std::erase_if(catalogue.items, [](const Item& item) { return !item.truths; });
  return catalogue;
}

std::vector<Path> image_folders(const Path& label_file, const Path& images) {
  if (!images.empty()) return {images};
  const Path beside = label_file.parent_path();
  // instances_val2017.json goes with val2017/.
  const std::string stem = label_file.stem();
  const std::string split = stem.substr(stem.rfind('_') + 1);
  std::vector<Path> folders;
  for (const Path& base : {beside, beside.parent_path()}) {
    for (const Path& folder :
         {base / "images" / split, base / split, base, base / "images", base / "JPEGImages", base / "data"}) {
      if (std::filesystem::is_directory(folder)) folders.push_back(folder);
    }
  }
  return folders;
}

Path find_image(std::string name, const std::vector<Path>& folders) {
  std::ranges::replace(name, '\\', '/');
  // Labelling tools write the path that the image had on their machine.
  for (const Path& relative : {Path(name), Path(trimmed(name)).filename()}) {
    for (const std::string& spelling : spellings_of(relative)) {
      for (const Path& folder : folders) {
        if (is_file(folder / spelling)) return folder / spelling;
      }
    }
  }
  return {};
}

void locate_images(Catalogue& catalogue, const std::vector<Path>& folders) {
  for (Item& item : catalogue.items) {
    if (item.file.empty()) item.file = find_image(item.name, folders);
    if (item.file.empty()) catalogue.skipped.push_back({item.name, "the image is missing"});
  }
  const auto is_missing = [](const Item& item) { return item.file.empty(); };
  if (!catalogue.items.empty() && std::ranges::all_of(catalogue.items, is_missing)) {
    fail("none of the images, such as {}, was found; name their folder with --images",
         catalogue.items.front().name);
  }
  std::erase_if(catalogue.items, is_missing);
}

int ClassNumbers::of(const std::string& name) {
  const auto [entry, is_new] = numbers_.emplace(name, classes_.size());
  if (is_new) classes_.push_back(name);
  return entry->second;
}

Box box_from_corners(float left, float top, float right, float bottom) {
  if (right < left || bottom < top) fail("a box has a negative width or height");
  return {left, top, right - left, bottom - top};
}

}  // namespace spotter::calibration
