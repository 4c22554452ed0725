#include "pipeline/path/workspace.h"

#include <algorithm>

#include "common/error.h"

namespace spotter::pipeline {
namespace {

// The one place where the engine's untyped bytes get their channel order, which is the card's.
AnyCanvas typed_canvas(const engine::PixelBuffer& buffer, ChannelOrder order) {
  const Size size{buffer.width, buffer.height};
  const auto stride = static_cast<std::ptrdiff_t>(buffer.row_stride);
  if (order == ChannelOrder::rgb) return Canvas<ChannelOrder::rgb>{buffer.data, size, stride};
  if (order == ChannelOrder::bgr) return Canvas<ChannelOrder::bgr>{buffer.data, size, stride};
  return Canvas<ChannelOrder::gray>{buffer.data, size, stride};
}

template <ChannelOrder kOrder>
void draw_bars(const Canvas<kOrder>& canvas, const Rect& around, std::uint8_t level) {
  for (int y = 0; y < canvas.size.height; ++y) {
    const auto row = canvas.row(y);
    if (y < around.y || y >= around.y + around.height) {
      std::ranges::fill(row, level);
    } else {
      std::ranges::fill(row.first(around.x * canvas.kChannels), level);
      std::ranges::fill(row.subspan((around.x + around.width) * canvas.kChannels), level);
    }
  }
}

template <ChannelOrder kOrder>
Picture<kOrder> copy_of(const Canvas<kOrder>& canvas) {
  Picture<kOrder> picture(canvas.size);
  for (int y = 0; y < canvas.size.height; ++y)
    std::ranges::copy(canvas.row(y), picture.canvas().row(y).begin());
  return picture;
}

template <ChannelOrder kOrder>
void restore(const AnyPicture& stored, const Canvas<kOrder>& canvas) {
  const auto* picture = std::get_if<Picture<kOrder>>(&stored);
  if (!picture) {
    fail("the stored input is {}, but the model takes {}", to_string(channel_order(stored)),
         to_string(kOrder));
  }
  if (picture->size() != canvas.size) {
    fail("the stored input is {}x{}, but the model takes {}x{}", picture->size().width,
         picture->size().height, canvas.size.width, canvas.size.height);
  }
  for (int y = 0; y < canvas.size.height; ++y)
    std::ranges::copy(picture->view().row(y), canvas.row(y).begin());
}

}  // namespace

Workspace::Workspace(std::shared_ptr<const Network> network)
    : network_(std::move(network)),
      session_(network_->model()),
      input_(typed_canvas(session_.pixels(), network_->card().input.channels)) {}

void Workspace::load(const Frame& frame) { load(frame, whole(frame.format.upright())); }

void Workspace::load(const Frame& frame, Rect region) {
  const InputSpec& spec = network_->card().input;
  transform_ = fit(frame.format.upright(), region, {network_->width(), network_->height()}, spec);
  stamp_ = frame.stamp;
  done_ = false;
  results_ = &session_.results();
  if (bars_around_ != transform_.target) {
    std::visit([&](const auto& canvas) { draw_bars(canvas, transform_.target, spec.pad); }, input_);
    bars_around_ = transform_.target;
  }
  resampler_.resample(frame, transform_, input_);
}

void Workspace::load(const ServedInput& input) {
  std::visit([&](const auto& canvas) { restore(input.picture, canvas); }, input_);
  transform_ = input.transform;
  stamp_ = input.stamp;
  done_ = false;
  results_ = &session_.results();
  bars_around_.reset();
}

void Workspace::run(WorkerPool* pool) {
  session_.run_ahead(pool);
  done_ = true;
  results_ = &session_.results();
}

void Workspace::run_unless_done() {
  if (!done_) run();
}

ServedInput Workspace::served() const {
  return {std::visit([](const auto& canvas) -> AnyPicture { return copy_of(canvas); }, input_), transform_,
          stamp_};
}

void Workspace::decode(const Selection& selection, std::vector<Label>& labels) const {
  network_->decode(*results_, selection, labels);
  for (Label& label : labels) {
    if (label.box) label.box = transform_.to_frame(*label.box);
    if (!label.landmarks) continue;
    for (Point& point : *label.landmarks) point = transform_.to_frame(point);
  }
  // What lies wholly in the bars is not in the frame.
  std::erase_if(labels, [](const Label& label) { return label.box && label.box->area() <= 0; });
}

}  // namespace spotter::pipeline
