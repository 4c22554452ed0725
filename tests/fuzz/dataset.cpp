#include "calibration/annotations/open_dataset.h"
#include "calibration/images/image.h"
#include "tests/fuzz/fuzzer.h"

using namespace spotter;
using namespace spotter::calibration;

namespace {

// Which file the input is, by its first character, and which path is then opened.
struct Role {
  char key;
  const char* file;
  const char* dataset;
};
constexpr Role kRoles[] = {
    {'c', "coco/labels.json", "coco/labels.json"}, {'v', "voc/Annotations/a.xml", "voc"},
    {'y', "yaml/data.yaml", "yaml/data.yaml"},     {'b', "boxes/labels/a.txt", "boxes"},
    {'l', "list/list.txt", "list/list.txt"},       {'s', "sheet/list.csv", "sheet/list.csv"}};

bool write_pictures() {
  for (const char* name : {"coco/a.png", "voc/JPEGImages/a.png", "yaml/images/a.png", "boxes/images/a.png",
                           "list/a.png", "sheet/a.png"}) {
    write_input(name, encode_png(pipeline::RgbPicture({8, 6})));
  }
  write_input("yaml/labels/a.txt", "1 0.5 0.5 0.5 0.5\n");
  return true;
}

}  // namespace

void fuzz(std::string_view input) {
  [[maybe_unused]] static const bool written = write_pictures();
  static WorkerPool pool(1);
  const Role* role = input.empty() ? std::end(kRoles) : std::ranges::find(kRoles, input[0], &Role::key);
  if (role == std::end(kRoles)) {
    decode_image(input);
  } else if (!leads_outside(input.substr(1))) {
    write_input(role->file, input.substr(1));
    Job job(pool);
    const Dataset dataset =
        open_dataset(std::filesystem::path("files") / role->dataset, {"cat", "dog"}, {}, job);
    dataset.for_each(job, "reading", [](const Sample&, int) {});
    dataset_warnings(dataset);
  }
}
