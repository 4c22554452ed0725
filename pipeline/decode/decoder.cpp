#include "pipeline/decode/decoder.h"

#include <algorithm>

#include "common/error.h"
#include "pipeline/decode/shapes.h"

namespace spotter::pipeline {

Label& Decoder::reuse_label(std::vector<Label>& labels, size_t index, const std::string& name) {
  Label& label = index < labels.size() ? labels[index] : labels.emplace_back();
  label = Label{std::move(label.name)};
  label.name = name;
  return label;
}

std::unique_ptr<const Decoder> make_decoder(const DecoderSetup& setup) {
  const auto kinds = decoder_kinds();
  const auto kind = std::ranges::find(kinds, setup.spec.decoder, &DecoderKind::name);
  if (kind == kinds.end()) fail("there is no decoder \"{}\"", setup.spec.decoder);
  const auto holds_floats = [](const engine::TensorType& type) {
    return type.element == engine::DataType::f32 && type.bytes() > 0;
  };
  if (kind->name != "none" && (setup.outputs.empty() || !std::ranges::all_of(setup.outputs, holds_floats))) {
    refuse_outputs(setup, "outputs that hold floats");
  }
  return kind->make(setup);
}

}  // namespace spotter::pipeline
