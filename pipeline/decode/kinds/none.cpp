#include "pipeline/decode/decoder.h"

namespace spotter::pipeline {
namespace {

// Leaves the raw outputs to the user's script.
class NoDecoder final : public Decoder {
 public:
  explicit NoDecoder(const DecoderSetup& setup) : Decoder(Task::raw) { classes_ = setup.labels; }

  void decode(std::span<const engine::Tensor>, const Selection&, std::vector<Label>& labels) const override {
    labels.clear();
  }
};

}  // namespace

std::unique_ptr<const Decoder> make_none(const DecoderSetup& setup) {
  return std::make_unique<NoDecoder>(setup);
}

}  // namespace spotter::pipeline
