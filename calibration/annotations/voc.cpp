#include <algorithm>
#include <pugixml.hpp>

#include "calibration/annotations/formats.h"
#include "calibration/annotations/text.h"
#include "common/error.h"
#include "common/files.h"

namespace spotter::calibration {
namespace {

constexpr std::uint64_t kMaxXmlBytes = 16 << 20;

Truth read_voc_object(const pugi::xml_node& object, ClassNumbers& numbers) {
  const std::string name(trimmed(object.child_value("name")));
  if (name.empty()) fail("an <object> has no <name>");
  const auto corner = [&](const char* key) {
    const char* text = object.child("bndbox").child_value(key);
    const auto number = to_number(text);
    if (!number) fail("the <{}> of a {} is \"{:.40}\" and not a number", key, name, text);
    return *number;
  };
  // VOC counts pixels from 1, and its last pixel belongs to the box.
  return {.class_index = numbers.of(name),
          .box = box_from_corners(corner("xmin") - 1, corner("ymin") - 1, corner("xmax"), corner("ymax")),
          .difficult = object.child("difficult").text().as_bool()};
}

Item read_voc_item(const Path& file, const std::vector<Path>& folders, ClassNumbers& numbers) {
  const std::string text = read_file(file, kMaxXmlBytes);
  pugi::xml_document document;
  const auto parsed =
      document.load_buffer(text.data(), text.size(), pugi::parse_default | pugi::parse_trim_pcdata);
  if (!parsed) fail("not valid XML at byte {}: {}", parsed.offset, parsed.description());
  const pugi::xml_node root = document.child("annotation");
  if (!root) fail("not Pascal VOC XML, which starts with <annotation>");

  Item item{.name = root.child_value("filename"), .truths = std::vector<Truth>()};
  if (item.name.empty()) item.name = file.stem();
  // When pairs of files are renamed, <filename> is left behind.
  for (const char* extension : {".jpg", ".jpeg", ".png", ".JPG", ".JPEG", ".PNG", ".bmp", ".webp"}) {
    if (item.file.empty()) item.file = find_image(file.stem().string() + extension, folders);
  }
  if (!item.file.empty()) item.name = item.file.filename();
  const auto side = [&](const char* key) { return root.child("size").child(key).text().as_int(); };
  item.labelled_size = {side("width"), side("height")};
  for (const auto& object : root.children("object")) item.truths->push_back(read_voc_object(object, numbers));
  return item;
}

Catalogue read_voc(const std::vector<Path>& files, const Path& images) {
  Catalogue catalogue{.format = "Pascal VOC", .labelling = Labelling::boxes};
  if (files.empty()) return catalogue;
  const auto folders = image_folders(files.front(), images);
  ClassNumbers numbers(catalogue);
  for (const Path& file : files) {
    try {
      catalogue.items.push_back(read_voc_item(file, folders, numbers));
    } catch (const Error& error) {
      catalogue.skipped.push_back({file.filename(), error.what()});
    }
  }
  locate_images(catalogue, folders);
  return catalogue;
}

// Without the lists for single classes, such as aeroplane_val.txt beside val.txt.
std::vector<Path> voc_split_files(const Path& root) {
  auto files = files_in(root / "ImageSets" / "Main", ".txt");
  if (files.empty()) files = files_in(root / "ImageSets", ".txt");
  std::erase_if(files, [](const Path& file) {
    const std::string name = file.filename();
    const size_t underscore = name.rfind('_');
    return underscore != std::string::npos && exists(file.parent_path() / name.substr(underscore + 1));
  });
  return files;
}

}  // namespace

Catalogue read_voc_split(const Path& split_file, const Path& images) {
  Path root = split_file;
  while (root.has_relative_path() && root.filename() != "ImageSets") root = root.parent_path();
  const Path annotations = root.parent_path() / "Annotations";
  std::vector<Path> files;
  for (const std::string& line : lines_of(read_text(split_file))) {
    // A class's own list has a flag after each name.
    const Path whole_line = annotations / (line + ".xml");
    std::error_code unusable_name;
    files.push_back(exists(whole_line, unusable_name) ? whole_line
                                                      : annotations / (words_of(line).front() + ".xml"));
  }
  return read_voc(files, images);
}

Splits find_voc(const Path& folder, const Path& images) {
  Splits splits;
  for (const Path& file : voc_split_files(folder)) {
    splits.emplace(file.stem(), [=] { return read_voc_split(file, images); });
  }
  for (const Path& place : {folder / "Annotations", folder / "annotations", folder / "labels", folder}) {
    if (!splits.empty()) break;
    const auto files = files_in(place, ".xml");
    if (!files.empty()) splits.emplace("", [=] { return read_voc(files, images); });
  }
  return splits;
}

}  // namespace spotter::calibration
