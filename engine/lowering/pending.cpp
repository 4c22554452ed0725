// From a layer's terms to the stages and the buffer of a sink.
#include <algorithm>
#include <cmath>

#include "engine/lowering/layers.h"
#include "engine/lowering/views.h"

namespace spotter::engine {
namespace {

// Bytes saturate anyway, so a last clamp that lies outside their range need not run.
void drop_implied_clamp(Pending& pending) {
  const size_t count = pending.terms.size();
  if (count < 3 || pending.terms[count - 2].kind != Stage::Kind::activate) return;
  const Activation activation = pending.terms[count - 2].activation;
  const Term last = pending.terms.back();
  if (activation.kind != Activation::Kind::clamp || last.kind != Stage::Kind::affine) return;
  for (size_t c = 0; c < last.scale.size(); ++c) {
    const bool implied = last.scale[c] > 0 && activation.low * last.scale[c] + last.offset[c] <= 0.5F &&
                         activation.high * last.scale[c] + last.offset[c] > 254.5F;
    if (!implied) return;
  }
  pending.terms.resize(count - 2);
  pending.rescale(last.scale, last.offset);
}

// The parabolas may be off by a quarter of a step in the typical channel.
std::optional<Curve> curve_for(Isa isa, const std::vector<Term>& terms) {
  const auto activation = std::ranges::find(terms, Stage::Kind::activate, &Term::kind);
  if (activation == terms.end() || terms.back().kind != Stage::Kind::affine) return std::nullopt;
  std::vector<float> gains = terms.back().scale;
  const auto middle = gains.begin() + std::ssize(gains) / 2;
  std::ranges::nth_element(gains, middle);
  const auto curve = fit_curve(isa, activation->activation);
  return curve && curve->error * std::abs(*middle) <= 0.25F ? curve : std::nullopt;
}

Storage storage_of(DataType element) {
  if (element == DataType::boolean) return Storage::bits;
  return element == DataType::u8     ? Storage::bytes
         : element == DataType::bf16 ? Storage::halves
                                     : Storage::floats;
}

// See Finish::tame.
bool is_tame(const Builder& builder, const Pending& pending, DataType element) {
  const Term& last = pending.terms.back();
  const bool exits = pending.terms.size() > 1 && last.kind == Stage::Kind::affine;
  if (exits && std::ranges::any_of(last.scale, [](float scale) { return scale <= 0; })) return false;
  for (int c = 0; element == DataType::u8 && c < pending.form.channels; ++c) {
    float largest = pending.layer->largest_sum;
    for (const Term& term : pending.terms) {
      if (!term.operand.empty() && builder.buffer(term.operand[c]).element != DataType::u8) return false;
      const float scale = term.scale.empty() ? 1 : std::abs(term.scale[c]);
      const float offset = term.offset.empty() ? 1 : std::abs(term.offset[c]);
      largest = term.kind == Stage::Kind::add        ? largest + 255 * scale
                : term.kind == Stage::Kind::multiply ? largest * (255 * scale + offset)
                                                     : largest * scale + offset;
    }
    if (!(largest < 2e9F)) return false;
  }
  return true;
}

std::vector<float> by_lane(const Arrangement& arrangement, const std::vector<float>& by_channel) {
  std::vector<float> values(arrangement.columns() * kLanes);
  for (int pixel = 0; pixel < arrangement.cell_pixels; ++pixel) {
    for (size_t c = 0; c < by_channel.size(); ++c) {
      values[pixel * arrangement.pixel_lanes + arrangement.lanes[c]] = by_channel[c];
    }
  }
  return values;
}

Place read_operand(const Builder& builder, Layer& layer, const std::vector<Lane>& operand, Stage& stage) {
  const Arrangement& arrangement = layer.arrangement;
  const auto [list, place] = read_window(builder, layer, operand[0], {});
  const int size = static_cast<int>(size_of(builder.buffer(operand[0]).element));
  stage.list = list;
  stage.operand_is_bytes = size == 1;
  for (int column = 0; column < arrangement.columns(); ++column) {
    stage.columns.push_back(arrangement.cell_pixels > 1 ? (column * kLanes - arrangement.lanes[0]) * size
                                                        : 0);
  }
  for (size_t c = 0; c < operand.size() && arrangement.cell_pixels == 1; ++c) {
    const int lane = arrangement.lanes[c];
    stage.columns[lane / kLanes] = operand[c].byte - operand[0].byte - lane % kLanes * size;
  }
  return place;
}

void record(StepInfo& info, const Pending& pending, const std::string& reason) {
  for (const std::string& node : pending.nodes) {
    if (std::ranges::count(info.nodes, node) == 0) info.nodes.push_back(node);
  }
  if (!info.conversion_reason.empty() && !pending.operations.empty()) info.operation.clear();
  for (const std::string& operation : pending.operations) {
    if (info.operation.find(operation) != std::string::npos) continue;
    info.operation += (info.operation.empty() ? "" : " + ") + operation;
    info.conversion_reason.clear();
  }
  if (info.operation.empty()) {
    info.operation = "Convert";
    info.conversion_reason = reason.empty() ? "the next step reads plain floats" : reason;
  }
}

}  // namespace

void Pending::rescale(const std::vector<float>& by, const std::vector<float>& plus) {
  // Through any additions, back into the last affine term.
  auto term = terms.end() - 1;
  while (term->kind == Stage::Kind::add) --term;
  if (term->kind != Stage::Kind::affine) {
    terms.push_back({Stage::Kind::affine, by, plus});
    return;
  }
  for (size_t c = 0; c < by.size(); ++c) {
    term->offset[c] = term->offset[c] * by[c] + plus[c];
    for (auto later = term; later != terms.end(); ++later) later->scale[c] *= by[c];
  }
}

void Pending::rescale(float by, float plus) {
  rescale(std::vector(form.channels, by), std::vector(form.channels, plus));
}

void Pending::activate(const Activation& activation) {
  terms.push_back({.kind = Stage::Kind::activate, .activation = activation});
}

std::shared_ptr<Layer> new_layer(const Builder& builder, const View& input, const Form& form,
                                 const Arrangement& arrangement, const std::string& kernel) {
  auto layer = std::make_shared<Layer>();
  layer->unplaced = std::make_unique<CellStep>();
  layer->arrangement = arrangement;
  const DataType element = builder.buffer(input.lanes[0]).element;
  layer->integer_sums = !is_float(element);
  layer->largest_sum = layer->integer_sums ? 255 : INFINITY;
  CellStep& step = *(layer->step = layer->unplaced.get());
  step.isa = builder.options.isa;
  step.height = form.height;
  step.width = (form.width + arrangement.cell_pixels - 1) / arrangement.cell_pixels;
  step.cell_pixels = arrangement.cell_pixels;
  step.info = builder.describe_step("", fmt::format("{}:{}", kernel, to_string(step.isa)));
  step.info.output_shape = form.layout.shape;
  step.info.input_type = stored_name(element);
  step.info.precision = element == DataType::boolean ? "binary"
                        : element == DataType::u8    ? "int8"
                        : element == DataType::bf16  ? "bf16"
                                                     : "fp32";
  return layer;
}

std::pair<int, Place> read_window(const Builder& builder, Layer& layer, const Lane& lane,
                                  const Window2d& window) {
  const int pixels = layer.arrangement.cell_pixels;
  Source source = lane.source;
  Reach reach{lane.y - window.pads.top * source.step_y, lane.x - window.pads.left * source.step_x};
  reach.bottom = reach.top + (window.height - 1) * window.dilation_y * source.step_y;
  reach.right =
      reach.left + ((window.width - 1) * window.dilation_x + (pixels - 1) * window.stride_x) * source.step_x;
  source.step_y *= window.stride_y;
  source.step_x *= window.stride_x * pixels;
  const Buffer& buffer = builder.buffer(lane);
  const int byte = buffer.element == DataType::boolean ? lane.byte / 8 : lane.byte;
  return {layer.step->add_reader(source, reach), {reach.top, reach.left * buffer.pixel_bytes + byte}};
}

void pad_from(CellStep& step, int buffer) {
  for (Padding& padding : step.paddings) padding.byte_buffer = buffer;
  if (buffer >= 0) step.reads.push_back(buffer);
}

View add_sink(Builder& builder, Layer& layer, const Form& form, DataType element, Sink sink) {
  const Arrangement& arrangement = layer.arrangement;
  const int size = static_cast<int>(size_of(element));
  sink.used_lanes = arrangement.lanes;
  sink.buffer =
      builder.add_buffer({.element = element,
                          .height = form.height,
                          .width = form.width,
                          .pixel_bytes = arrangement.pixel_lanes * bits_of(element) / 8,
                          .margins = {.right = layer.step->width * arrangement.cell_pixels - form.width}});
  if (layer.unplaced) layer.position = builder.add_step(std::move(layer.unplaced));
  builder.add_written(layer.position, sink.buffer);
  View view{form};
  for (const int lane : arrangement.lanes)
    view.lanes.push_back({.source = {sink.buffer}, .byte = lane * size});
  layer.step->sinks.push_back(std::move(sink));
  return view;
}

View store(Builder& builder, Pending pending, DataType element, const std::string& reason) {
  Layer& layer = *pending.layer;
  Sink sink{.finish = {.integer_sums = layer.integer_sums, .storage = storage_of(element)}};
  sink.clips_low_values = std::ranges::count(pending.terms, Stage::Kind::activate, &Term::kind) == 0;
  const Pending origin = pending;
  if (element == DataType::u8) {
    drop_implied_clamp(pending);
    sink.finish.curve = curve_for(builder.options.isa, pending.terms);
  }
  sink.finish.tame = is_tame(builder, pending, element);
  for (const Term& term : pending.terms) {
    Stage stage{term.kind, by_lane(layer.arrangement, term.scale), by_lane(layer.arrangement, term.offset),
                term.activation};
    sink.operands.push_back(term.operand.empty() ? Place()
                                                 : read_operand(builder, layer, term.operand, stage));
    sink.finish.stages.push_back(std::move(stage));
  }
  record(layer.step->info, pending, reason);
  View view = add_sink(builder, layer, pending.form, element, std::move(sink));
  builder.origins.emplace(view.lanes[0].source.buffer, origin);
  return view;
}

}  // namespace spotter::engine
