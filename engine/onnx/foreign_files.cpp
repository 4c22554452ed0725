#include "engine/onnx/foreign_files.h"

#include <algorithm>
#include <cctype>
#include <string>

namespace spotter::engine {
namespace {

constexpr std::string_view kPyTorch =
    "this is a PyTorch file, not ONNX; load it in PyTorch and write ONNX with torch.onnx.export "
    "(for Ultralytics models: yolo export model=FILE format=onnx)";
constexpr std::string_view kKeras =
    "this is a TensorFlow Keras file, not ONNX; load it and call model.export(FILE, format=\"onnx\"), or use "
    "python -m tf2onnx.convert --keras FILE --output model.onnx";
constexpr std::string_view kTensorFlow =
    "this is a TensorFlow model, not ONNX; convert it with python -m tf2onnx.convert --output model.onnx "
    "and --saved-model FOLDER or --graphdef FILE";
constexpr std::string_view kTensorFlowLite =
    "this is a TensorFlow Lite model, not ONNX; convert it with python -m tf2onnx.convert --tflite FILE "
    "--output model.onnx";
constexpr std::string_view kDarknet =
    "this is a Darknet file, not ONNX; convert the .cfg and .weights pair with DarkNet's darknet_onnx_export "
    "or with darknet2onnx from pytorch-YOLOv4";
constexpr std::string_view kOpenVino =
    "this is an OpenVINO IR file, not ONNX; use the ONNX file that it was converted from, or export the "
    "original model again with torch.onnx.export or tf2onnx";
constexpr std::string_view kCompiled =
    "this model was converted for another runtime; use the ONNX file that it was made from";
constexpr std::string_view kWebPage =
    "this is a web page, not a model; download the raw file and not the page that shows it";

struct Signature {
  size_t offset;
  std::string_view bytes;
  std::string_view explanation;
};

constexpr Signature kSignatures[] = {
    {0, "\x80\x02", kPyTorch},
    {0, "\x80\x04", kPyTorch},
    {0, "\x89HDF", kKeras},
    {4, "TFL3", kTensorFlowLite},
    {4, "ORTM", kCompiled},
    {0, "7767517", kCompiled},
    {0, std::string_view("\0\0\0\0\2\0\0\0", 8), kDarknet},
    {0, std::string_view("\0\0\0\0\1\0\0\0", 8), kDarknet},
    {0, "\x1f\x8b", "this is a gzip archive; unpack it and name the .onnx file inside"},
    {0, "version https://git-lfs", "this is a Git LFS pointer; fetch the model itself with git lfs pull"}};

// Text that marks a format when it stands near the start of a file.
constexpr std::pair<std::string_view, std::string_view> kMarkers[] = {
    {"data.pkl", kPyTorch}, {"keras_version", kKeras},           {"<net ", kOpenVino},
    {"[net]", kDarknet},    {"[convolutional]", kDarknet},       {"<!DOCTYPE html", kWebPage},
    {"<html", kWebPage},    {"\x12\x0bPlaceholder", kTensorFlow}};

constexpr std::pair<std::string_view, std::string_view> kExtensions[] = {
    {".pt", kPyTorch},      {".pth", kPyTorch},     {".pt2", kPyTorch},  {".safetensors", kPyTorch},
    {".ckpt", kPyTorch},    {".h5", kKeras},        {".keras", kKeras},  {".pb", kTensorFlow},
    {".weights", kDarknet}, {".cfg", kDarknet},     {".xml", kOpenVino}, {".tflite", kTensorFlowLite},
    {".engine", kCompiled}, {".mlmodel", kCompiled}};

}  // namespace

std::string_view explain_foreign_file(const std::filesystem::path& path, std::string_view content) {
  std::error_code ignored;
  if (std::filesystem::is_directory(path, ignored)) {
    const bool saved_model = std::filesystem::exists(path / "saved_model.pb", ignored);
    return saved_model ? kTensorFlow : "this is a folder; name the .onnx file";
  }
  if (content.empty()) return "the file is empty; copy or export the model again";
  const std::string_view start = content.substr(0, 4096);
  for (const auto& [offset, bytes, explanation] : kSignatures) {
    if (start.size() > offset && start.substr(offset).starts_with(bytes)) return explanation;
  }
  for (const auto& [marker, explanation] : kMarkers) {
    if (start.find(marker) != std::string_view::npos) return explanation;
  }
  std::string extension = path.extension();
  std::ranges::transform(extension, extension.begin(), [](unsigned char c) { return std::tolower(c); });
  for (const auto& [known, explanation] : kExtensions) {
    if (extension == known) return explanation;
  }
  if (extension == ".bin") {
    const bool has_xml =
        std::filesystem::exists(std::filesystem::path(path).replace_extension(".xml"), ignored);
    return has_xml ? kOpenVino : kPyTorch;
  }
  if (start.starts_with("PK\3\4")) return "this is a zip archive; unpack it and name the .onnx file inside";
  return "this is not an ONNX model, or it is cut short or damaged; copy or export it again";
}

}  // namespace spotter::engine
