#include "clients/command/run/outputs.h"

#include <csignal>

#include "clients/command/output/output.h"
#include "common/descriptor.h"
#include "common/error.h"
#include "daemon/wire/findings.h"
#include "engine/npy/npy_file.h"
#include "pipeline/scene/caption.h"
#include "pipeline/video/overlay.h"

namespace spotter::clients {
namespace {

// At once, for a reader at the other end of a pipe.
void print_line(const std::string& line) {
  if (std::puts(line.c_str()) < 0 || std::fflush(stdout) != 0) {
    fail("cannot write to standard output: {}", system_message());
  }
}

void print_row(const wire::LabelMessage& frame, const std::string& text) {
  print_line(fmt::format("{:>6} {:>8.2f} s  {}", frame.frame, frame.pts_ns / 1e9, printable(text)));
}

std::string list_labels(const std::vector<pipeline::Label>& labels) {
  std::string text;
  for (const pipeline::Label& label : labels) {
    text += (text.empty() ? "" : ", ") + pipeline::caption_of(label);
    if (const auto box = label.box) {
      text += fmt::format(" [{:.0f} {:.0f} {:.0f} {:.0f}]", box->x, box->y, box->width, box->height);
    }
  }
  return text.empty() ? "-" : text;
}

}  // namespace

MessagePrinter::MessagePrinter(const std::string& stream, const pipeline::Network& network, bool json)
    : message_{.run = wire::new_run_id(), .stream = stream, .model = pipeline::id_of(network)}, json_(json) {}

void MessagePrinter::print(const pipeline::Findings& findings) {
  message_.seq = frames_++;
  wire::fill(message_, findings);
  json_ ? print_line(wire::to_json(message_)) : print_row(message_, list_labels(findings.labels));
  print_events(findings);
}

void MessagePrinter::print_events(const pipeline::Findings& findings) const {
  for (const pipeline::SceneEvent& event : findings.events) {
    const wire::EventMessage message = wire::to_message(event, message_);
    json_ ? print_line(wire::to_json(message)) : print_row(message_, "* " + message.text);
  }
}

SavedVideo::SavedVideo(const std::filesystem::path& file, pipeline::SceneOptions scene)
    : writer_(file), scene_(std::move(scene)) {
  std::signal(SIGPIPE, SIG_IGN);  // dying of a closed pipe would leave the draft behind
}

void SavedVideo::add(const pipeline::Frame& frame, const pipeline::Findings& findings, double frame_rate) {
  // The encoder takes neither odd sides nor tiny pictures.
  const auto encodable = [](int side) { return std::max(side + side % 2, 16); };
  if (!size_) size_ = {encodable(findings.size.width), encodable(findings.size.height)};
  pipeline::RgbPicture picture = pipeline::to_rgb(frame, *size_);
  pipeline::draw_findings(findings, scene_, picture);
  writer_.write(std::move(picture), clock_.advance(frame.stamp), frame_rate);
}

InputDump::InputDump(std::filesystem::path folder, const pipeline::Card& card)
    : folder_(std::move(folder)), scaling_(pipeline::pixel_input(card, pipeline::load_graph(card))) {
  std::error_code error;
  create_directories(folder_, error);
  if (error) fail("cannot make the folder {}: {}", folder_.string(), error.message());
}

void InputDump::add(const pipeline::Workspace& workspace) const {
  const auto to_tensor = [&](const auto& canvas) {
    const auto [width, height] = canvas.size;
    const int channels = canvas.kChannels;
    const bool last = scaling_.channels_last;
    engine::Tensor tensor(engine::DataType::f32, last ? engine::Shape{1, height, width, channels}
                                                      : engine::Shape{1, channels, height, width});
    float* values = tensor.as<float>().data();
    for (int c = 0; c < channels; ++c) {
      const float scale = scaling_.scale[c];
      const float offset = scaling_.offset[c];
      for (int y = 0; y < height; ++y) {
        const std::uint8_t* row = canvas.row(y).data();
        for (int x = 0; x < width; ++x) {
          values[last ? (y * width + x) * channels + c : (c * height + y) * width + x] =
              row[x * channels + c] * scale + offset;
        }
      }
    }
    return tensor;
  };
  engine::write_npy(std::visit(to_tensor, workspace.input()),
                    folder_ / fmt::format("{:06}.npy", workspace.stamp().index));
}

}  // namespace spotter::clients
