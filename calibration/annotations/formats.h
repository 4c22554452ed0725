#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <string>
#include <vector>

#include "calibration/datasets/catalogue.h"

// The reader of each format, and what they share.
namespace spotter::calibration {

using Path = std::filesystem::path;

// The ways in which a folder can be read in one format, by split. An undivided set has one, under any name.
using Splits = std::map<std::string, std::function<Catalogue()>>;

// Each gives no split for a folder that is not in its format. `images`, if set, is where the user says
// that the pictures are.
Splits find_coco(const Path& folder, const Path& images);
Splits find_voc(const Path& folder, const Path& images);
Splits find_yolo(const Path& folder, const Path& images);
Splits find_lists(const Path& folder, const Path& images);

Catalogue read_coco(const Path& file, const Path& images);
// The items' files are left unset, and need not exist.
Catalogue read_coco_labels(const Path& file);
Catalogue read_voc_split(const Path& split_file, const Path& images);
Splits read_yolo_yaml(const Path& file);
// Gives a catalogue of unlabelled images the labels of YOLO text files, if they have any.
Catalogue with_yolo_labels(Catalogue catalogue, const std::vector<std::string>& classes);
// From classes.txt or a .names file in or above the folder; empty if there is none.
std::vector<std::string> find_yolo_classes(const Path& folder);
Catalogue read_list(const Path& file, const Path& images);
// Every image below the folder, unlabelled.
Catalogue read_image_folder(const Path& folder);
// Gives each image its subfolder for a class, if all lie in subfolders.
Catalogue with_folder_classes(Catalogue catalogue);
Catalogue read_video(const Path& file, Job& job);

// What a folder holds, by name and without hidden entries. Nothing if there is no such folder.
std::vector<Path> entries_of(const Path& folder);
// Those with this extension, such as ".json", in any case.
std::vector<Path> files_in(const Path& folder, std::string_view extension);
bool is_split_name(const std::string& name);

// The folders in which the images of a label file may lie, the likeliest first.
std::vector<Path> image_folders(const Path& label_file, const Path& images);
// Empty if no folder has the file.
Path find_image(std::string name, const std::vector<Path>& folders);
// Finds by its name the file of each item that has none, and skips the items that it cannot find.
void locate_images(Catalogue& catalogue, const std::vector<Path>& folders);

// Numbers a catalogue's classes as they turn up.
class ClassNumbers {
 public:
  explicit ClassNumbers(Catalogue& catalogue) : classes_(catalogue.classes) {}
  int of(const std::string& name);

 private:
  std::vector<std::string>& classes_;
  std::map<std::string, int> numbers_;
};

// Refuses a box whose corners are the wrong way round.
Box box_from_corners(float left, float top, float right, float bottom);

}  // namespace spotter::calibration
