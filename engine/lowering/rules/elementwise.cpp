// Operators that become terms of the layer before them, or only change what a view's lanes stand for.
#include <algorithm>
#include <cmath>
#include <limits>
#include <map>

#include "engine/lowering/rules/rules.h"

namespace spotter::engine {
namespace {

constexpr float kUnbounded = std::numeric_limits<float>::infinity();

// A convolution or a pool reads the tensor, perhaps after a few element-wise operators.
bool is_bound_for_a_window(const Builder& builder, std::string tensor) {
  for (int hops = 0; hops < 8 && !builder.wiring.consumers(tensor).empty(); ++hops) {
    const Node& reader = *builder.wiring.consumers(tensor)[0];
    if (reader.op.starts_with("Conv") || reader.op.ends_with("Pool") || reader.op == "Slice") return true;
    if (reader.op == "Transpose" || shape_of(builder, reader.outputs[0]) != shape_of(builder, tensor)) break;
    tensor = reader.outputs[0];
  }
  return false;
}

const Pending* pending_in(Builder& builder, const std::string& tensor, const Form& form) {
  const auto* pending = std::get_if<Pending>(&builder.value(tensor));
  return pending != nullptr && pending->form == form ? pending : nullptr;
}

// The layer behind a view that has all of its floats, as a Split after a Concat leaves it.
std::optional<Pending> whole_origin(const Builder& builder, const View& view) {
  const Source source{view.lanes[0].source.buffer};
  const auto origin = builder.origins.find(source.buffer);
  if (origin == builder.origins.end() || builder.buffer(source.buffer).element != DataType::f32)
    return std::nullopt;
  Pending pending = origin->second;
  const Form& own = pending.form;
  if (own.height != view.form.height || own.width != view.form.width || own.channels != view.form.channels)
    return std::nullopt;
  for (int c = 0; c < own.channels; ++c) {
    const Lane& lane = view.lanes[c];
    if (lane.source != source || lane.byte != 4 * pending.layer->arrangement.lanes[c] || lane.scale != 1 ||
        lane.offset != 0)
      return std::nullopt;
  }
  pending.form = view.form;
  return pending;
}

// A constant's value for each channel, unless it differs from pixel to pixel.
std::optional<std::vector<float>> by_channel(const Tensor& constant, const Form& form) {
  const Strides strides = Layout::row_major(constant.shape()).broadcast(form.layout.shape).strides;
  for (int axis = 0; axis < form.layout.rank(); ++axis) {
    if (form.is_pixel_axis(axis) && strides[axis] != 0) return std::nullopt;
  }
  const std::vector<float> values = constant.floats();
  std::vector<float> result;
  for (const std::int64_t offset : form.channel_offsets(strides)) result.push_back(values[offset]);
  return result;
}

// The scale or the zero point of a QuantizeLinear or a DequantizeLinear.
std::optional<std::vector<float>> coding_of(Builder& builder, const Node& node, int input, const Form& form) {
  const Tensor* values = builder.constant(node.inputs[input]);
  if (values == nullptr || values->rank() > 1) return std::nullopt;
  Shape shape(form.layout.rank(), 1);
  if (values->count() > 1) shape[node.integer("axis", 1)] = values->count();
  return by_channel(values->reshaped(shape), form);
}

bool yield_rescaled(Builder& builder, const std::string& tensor, const Form& form,
                    const std::vector<float>& by, const std::vector<float>& plus) {
  if (const Pending* found = pending_in(builder, tensor, form)) {
    Pending pending = *found;
    pending.rescale(by, plus);
    return builder.yield(std::move(pending));
  }
  View view = view_in_form(builder, tensor, form);
  for (int c = 0; c < form.channels; ++c) view.lanes[c].rescale(by[c], plus[c]);
  return builder.yield(std::move(view));
}

bool yield_activated(Builder& builder, Pending pending, const std::string& operation) {
  pending.operations.push_back(operation);
  return builder.yield(std::move(pending));
}

// Whether a stage can read the operand column by column.
bool lines_up(const Builder& builder, const std::vector<Lane>& operand, const Arrangement& arrangement) {
  const Lane& first = operand[0];
  const Buffer& buffer = builder.buffer(first);
  const int size = static_cast<int>(size_of(buffer.element));
  const bool shared = arrangement.cell_pixels > 1;
  if (shared && (first.source.step_x != 1 || first.source.shift_x != 0 ||
                 buffer.pixel_bytes != arrangement.pixel_lanes * size)) {
    return false;
  }
  std::map<int, int> starts;
  for (size_t c = 0; c < operand.size(); ++c) {
    const Lane& lane = operand[c];
    const int start = lane.byte - arrangement.lanes[c] * size;
    if (lane.source != first.source || lane.y != first.y || lane.x != first.x ||
        starts.try_emplace(shared ? 0 : arrangement.lanes[c] / kLanes, start).first->second != start ||
        start + arrangement.lanes[c] / kLanes * kLanes * size < 0) {
      return false;
    }
  }
  return true;
}

View line_up(Builder& builder, View operand, const Arrangement& arrangement) {
  if (lines_up(builder, operand.lanes, arrangement)) return operand;
  View stored = of_one_type(builder, operand);
  const bool repeated =
      arrangement.cell_pixels == 1 && std::ranges::all_of(stored.lanes, [](const Lane& lane) {
        return lane.source.step_y == 0 && lane.source.step_x == 0;
      });
  if (repeated) stored.form = Form::image(operand.form.channels, 1, 1);
  if (arrangement.cell_pixels > 1) {
    replace_lanes(
        stored, [&](int c) { return stored.lanes[c].source.shift_x > 0; },
        [&](View part) { return copy_of(builder, std::move(part), "few channels share a vector"); });
  }
  const std::vector<Lane> coding = stored.lanes;
  for (Lane& lane : stored.lanes) lane = {lane.source, lane.y, lane.x, lane.byte};
  const int channels = stored.form.channels;
  Pending moved = rearranging_layer(builder, stored, arrangement);
  operand.lanes = store(builder, std::move(moved), builder.buffer(coding[0]).element,
                        "the two operands have their channels in different places")
                      .lanes;
  for (int c = 0; c < channels; ++c) {
    operand.lanes[c].rescale(coding[c].scale, coding[c].offset);
    if (repeated) operand.lanes[c].source = {operand.lanes[c].source.buffer, 0, 0};
  }
  return operand;
}

bool lower_by_constant(Builder& builder, const Node& node, int main, const Form& form) {
  auto values = by_channel(*builder.constant(node.inputs[1 - main]), form);
  if (!values || (node.op == "Div" && main == 1)) return false;
  std::vector<float> by(form.channels, node.op == "Sub" && main == 1 ? -1 : 1);
  std::vector<float> plus(form.channels);
  for (int c = 0; c < form.channels; ++c) {
    const float value = (*values)[c];
    if (node.op == "Mul" || node.op == "Div") {
      by[c] = node.op == "Mul" ? value : 1 / value;
    } else {
      plus[c] = node.op == "Sub" && main == 0 ? -value : value;
    }
    if (!std::isfinite(by[c]) || !std::isfinite(plus[c])) return false;
  }
  return yield_rescaled(builder, node.inputs[main], form, by, plus);
}

// Which input of a binary operator takes the other as a term: best a layer that is not placed yet.
std::optional<int> main_input(Builder& builder, const Node& node) {
  const auto merit = [&](int i) {
    const std::string& name = node.inputs[i];
    if (builder.is_constant(name) || shape_of(builder, name) != shape_of(builder, node.outputs[0])) return 0;
    const Value& value = builder.value(name);
    if (const auto* pending = std::get_if<Pending>(&value)) return pending->layer->unplaced ? 4 : 3;
    return std::holds_alternative<View>(value) ? 2 : 1;
  };
  if (std::max(merit(0), merit(1)) == 0) return std::nullopt;
  return merit(0) >= merit(1) ? 0 : 1;
}

std::optional<Activation> activation_of(Builder& builder, const Node& node) {
  using enum Activation::Kind;
  static const std::map<std::string, Activation::Kind> kPlain{
      {"Exp", exp}, {"HardSwish", hard_swish}, {"Mish", mish}, {"Sigmoid", sigmoid}, {"Tanh", tanh}};
  if (kPlain.contains(node.op)) return Activation{kPlain.at(node.op)};
  if (node.op == "Gelu") return Activation{node.text("approximate", "none") == "tanh" ? gelu_tanh : gelu};
  if (node.op == "Relu") return Activation{clamp, 0, kUnbounded};
  if (node.op == "HardSigmoid") return Activation{clamp, 0, 1};
  if (node.op == "LeakyRelu") return Activation{.kind = leaky, .slope = node.real("alpha", 0.01F)};
  Activation bounds{clamp, -kUnbounded, kUnbounded};
  for (const int i : {1, 2}) {
    if (!node.has_input(i)) continue;
    if (!builder.is_constant(node.inputs[i])) return std::nullopt;
    (i == 1 ? bounds.low : bounds.high) = builder.constant(node.inputs[i])->floats()[0];
  }
  return bounds;
}

}  // namespace

bool fits_lanes(const Builder& builder, const std::string& tensor) {
  const DataType element = builder.graph.type_of(tensor).element;
  return element == DataType::f32 || element == DataType::u8 || element == DataType::s8;
}

std::optional<Form> working_form(Builder& builder, const std::string& tensor) {
  if (!fits_lanes(builder, tensor)) return std::nullopt;
  const Value& value = builder.value(tensor);
  if (!std::holds_alternative<Strided>(value)) {
    const Form& form =
        std::holds_alternative<View>(value) ? std::get<View>(value).form : std::get<Pending>(value).form;
    if (form.separable()) return form;
  }
  const Layout& layout = layout_of(builder, tensor);
  if (layout.rank() == 0) return std::nullopt;
  if (layout.rank() == 4 && layout.shape[0] == 1 && is_bound_for_a_window(builder, tensor)) {
    return Form::image(layout.shape[1], layout.shape[2], layout.shape[3]);
  }
  const int innermost = layout.order().back();
  return layout.shape[innermost] <= 4096 ? std::optional(Form::rows(layout, innermost)) : std::nullopt;
}

Pending open_terms(Builder& builder, const std::string& tensor, const Form& form) {
  if (const Pending* pending = pending_in(builder, tensor, form)) return *pending;
  const View view = view_in_form(builder, tensor, form);
  const auto origin =
      builder.wiring.sole_consumer(tensor) != nullptr ? whole_origin(builder, view) : std::nullopt;
  return origin ? *origin : identity_layer(builder, view);
}

void combine(Builder& builder, Pending& pending, Stage::Kind kind, View operand) {
  operand = line_up(builder, std::move(operand), pending.layer->arrangement);
  if (!pending.layer->unplaced && builder.writer(operand.lanes[0].source.buffer) >= pending.layer->position) {
    // The layer runs before the operand exists.
    pending = identity_layer(builder, store(builder, pending, DataType::f32));
    operand = line_up(builder, std::move(operand), pending.layer->arrangement);
  }
  Term term{.kind = kind, .operand = operand.lanes};
  for (const Lane& lane : operand.lanes) {
    term.scale.push_back(lane.scale);
    term.offset.push_back(lane.offset);
  }
  pending.terms.push_back(term);
  if (kind == Stage::Kind::add && std::ranges::count(term.offset, 0) < pending.form.channels) {
    pending.rescale(std::vector(pending.form.channels, 1.0F), term.offset);
  }
}

bool lower_arithmetic(Builder& builder, const Node& node) {
  if (builder.graph.type_of(node.outputs[0]).element != DataType::f32) return false;
  for (const int i : {0, 1}) {
    const Node* gate = builder.wiring.producer(node.inputs[1 - i]);
    if (node.op != "Mul" || gate == nullptr || gate->op != "Sigmoid" || gate->inputs[0] != node.inputs[i])
      continue;
    const auto form = working_form(builder, node.inputs[i]);
    if (!form) return false;
    Pending pending = open_terms(builder, node.inputs[i], *form);
    pending.activate({Activation::Kind::silu});
    pending.nodes.push_back(gate->name);
    return yield_activated(builder, std::move(pending), "SiLU");
  }
  const auto main = main_input(builder, node);
  const auto form = main ? working_form(builder, node.inputs[*main]) : std::nullopt;
  if (!form) return false;
  const std::string& other = node.inputs[1 - *main];
  if (builder.is_constant(other) && lower_by_constant(builder, node, *main, *form)) return true;
  if (node.op == "Div") return false;

  View operand = view_in_form(builder, other, *form);
  Pending pending = open_terms(builder, node.inputs[*main], *form);
  if (node.op == "Sub" && *main == 1) pending.rescale(-1, 0);
  if (node.op == "Sub" && *main == 0) {
    for (Lane& lane : operand.lanes) lane.rescale(-1, 0);
  }
  combine(builder, pending, node.op == "Mul" ? Stage::Kind::multiply : Stage::Kind::add, std::move(operand));
  return yield_activated(builder, std::move(pending), node.op);
}

bool lower_activation(Builder& builder, const Node& node) {
  if (builder.graph.type_of(node.outputs[0]).element != DataType::f32) return false;
  const auto form = working_form(builder, node.inputs[0]);
  if (!form) return false;
  Term term{.kind = Stage::Kind::slope};
  if (node.op == "PRelu") {
    const Tensor* constant = builder.constant(node.inputs[1]);
    const auto slopes = constant != nullptr ? by_channel(*constant, *form) : std::nullopt;
    if (!slopes) return false;
    term.scale = *slopes;
  } else if (const auto activation = activation_of(builder, node); !activation) {
    return false;
  } else if (activation->slope < 0 || activation->slope > 1) {
    term.scale.assign(form->channels, activation->slope);
  } else {
    term = {.kind = Stage::Kind::activate, .activation = *activation};
  }
  Pending pending = open_terms(builder, node.inputs[0], *form);
  if (node.op == "HardSigmoid") pending.rescale(node.real("alpha", 0.2F), node.real("beta", 0.5F));
  pending.terms.push_back(std::move(term));
  return yield_activated(builder, std::move(pending), node.op);
}

bool lower_quantize(Builder& builder, const Node& node) {
  const auto form =
      fits_lanes(builder, node.outputs[0]) ? working_form(builder, node.inputs[0]) : std::nullopt;
  auto by = form ? coding_of(builder, node, 1, *form) : std::nullopt;
  auto plus = form ? coding_of(builder, node, 2, *form) : std::nullopt;
  if (!by || !plus) return false;
  const float bias = builder.graph.type_of(node.outputs[0]).element == DataType::s8 ? 128 : 0;
  for (float& scale : *by) scale = 1 / scale;
  for (float& zero : *plus) zero += bias;
  View view;
  if (const Pending* found = pending_in(builder, node.inputs[0], *form)) {
    Pending pending = *found;
    pending.rescale(*by, *plus);
    pending.nodes.push_back(node.name);
    view = store(builder, std::move(pending), DataType::u8);
  } else {
    view = to_bytes(builder, view_in_form(builder, node.inputs[0], *form), *by, *plus);
  }
  for (Lane& lane : view.lanes) lane.offset = -bias;
  return builder.yield(std::move(view));
}

bool lower_dequantize(Builder& builder, const Node& node) {
  const auto form = working_form(builder, node.inputs[0]);
  const auto by = form ? coding_of(builder, node, 1, *form) : std::nullopt;
  const auto zeros = form ? coding_of(builder, node, 2, *form) : std::nullopt;
  if (!by || !zeros) return false;
  View view = view_in_form(builder, node.inputs[0], *form);
  for (int c = 0; c < form->channels; ++c) {
    view.lanes[c].offset -= (*zeros)[c];
    view.lanes[c].rescale((*by)[c], 0);
  }
  return builder.yield(std::move(view));
}

bool lower_cast(Builder& builder, const Node& node) {
  const Value& value = builder.value(node.inputs[0]);
  return builder.graph.type_of(node.outputs[0]).element == DataType::f32 &&
         !std::holds_alternative<Strided>(value) && builder.yield(value);
}

}  // namespace spotter::engine
