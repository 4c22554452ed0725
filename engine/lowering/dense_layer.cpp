#include <algorithm>
#include <cmath>
#include <cstring>
#include <numeric>

#include "engine/lowering/layers.h"
#include "engine/lowering/packing.h"
#include "engine/lowering/views.h"

namespace spotter::engine {
namespace {

// Why the sums cannot be integers although the input is bytes, or "".
std::string obstacle_to_integers(const Builder& builder, const View& input, const Filters& filters,
                                 const Window2d& window) {
  if (!filters.integers) return "the layer's weights are floats";
  if (!holds_bytes(builder, input)) return "some of the layer's input channels are floats";
  const int group_size = input.form.channels / filters.groups;
  for (int c = 0; c < input.form.channels; ++c) {
    const Lane& lane = input.lanes[c];
    const float shared = input.lanes[c / group_size * group_size].scale;
    if (std::abs(lane.scale - shared) > 1e-6F * std::abs(shared)) {
      return "the input's channels have different scales, which an integer sum over them cannot honour";
    }
    if (window.pads != Margins() && !stored_zero(builder, lane)) {
      return "the padding's zero is not among the 8-bit values";
    }
  }
  return "";
}

// Chooses the product, and converts the input if the product needs that.
Product choose_product(Builder& builder, View& input, const Filters& filters, const Window2d& window) {
  const Isa isa = builder.options.isa;
  if (builder.buffer(input.lanes[0]).element == DataType::boolean) return Product::bits;
  const std::string obstacle = obstacle_to_integers(builder, input, filters, window);
  if (obstacle.empty())
    return has_vnni(isa) ? Product::bytes : isa >= Isa::avx2 ? Product::small_bytes : Product::words;
  const bool vanishing = std::ranges::any_of(input.lanes, [](const Lane& lane) { return lane.scale == 0; });
  input = to_floats(builder, std::move(input), obstacle, vanishing);
  // Any copy that the window needs is made while the values are floats.
  std::vector<Padding> unused;
  if (builder.options.precision == FloatPrecision::bf16)
    input = pad(builder, std::move(input), window, Fill::zero, unused);
  const bool halved = builder.options.precision == FloatPrecision::bf16 && !filters.integers &&
                      input.form.channels / filters.groups >= kLanes && to_halves(builder, input);
  return halved ? Product::halves : Product::floats;
}

// Few channels share a column with those of the next pixels.
Arrangement arrange(const View& input, const Window2d& window, const Form& form, Product product) {
  Arrangement arrangement = whole_columns(form.channels);
  const int pixels = form.channels <= 4 ? 4 : 2;
  // Past the row's end lies anything, and a weight of zero does not cancel a NaN.
  const bool fits = product == Product::floats ? form.width % pixels == 0 : form.width >= pixels;
  const bool near = std::ranges::all_of(input.lanes, [&](const Lane& lane) {
    return lane.source.shift_x == 0 && lane.source.step_x * window.stride_x <= 4;
  });
  if (form.channels <= 8 && fits && near && product != Product::bits && product != Product::halves) {
    arrangement.pixel_lanes = kLanes / pixels;
    arrangement.cell_pixels = pixels;
  }
  return arrangement;
}

// Lays one layer's weights out against the bytes that its cells read.
class DensePacker {
 public:
  DensePacker(Builder& builder, Layer& layer, const View& input, const Filters& filters,
              const Window2d& window, Product product)
      : builder_(builder),
        layer_(layer),
        input_(input),
        filters_(filters),
        window_(window),
        product_(product),
        taps_(window.height * window.width),
        group_inputs_(input.form.channels / filters.groups),
        group_outputs_(filters.outputs / filters.groups),
        owners_(layer.arrangement.columns() * kLanes, {-1, -1}) {
    for (const Lane& lane : input.lanes) firsts_.push_back(read_window(builder, layer, lane, window));
    const Arrangement& arrangement = layer.arrangement;
    for (int pixel = 0; pixel < arrangement.cell_pixels; ++pixel) {
      for (int output = 0; output < filters.outputs; ++output) {
        owners_[pixel * arrangement.pixel_lanes + arrangement.lanes[output]] = {pixel, output};
      }
    }
  }

  // From the sums to the layer's values.
  Term first_term() const {
    Term term{.offset = filters_.bias};
    for (int output = 0; output < filters_.outputs; ++output) {
      const Lane* lanes = &input_.lanes[output / group_outputs_ * group_inputs_];
      const float scale = in_floats() ? 1 : lanes[0].scale;
      double rest = 0;
      for (int i = 0; i < group_inputs_; ++i) {
        const double offset = lanes[i].offset + static_cast<double>(scale) * whole_zero(lanes[i]);
        const float* weights = filters_.of_output(output) + i * filters_.input_stride;
        if (offset != 0) rest += offset * std::accumulate(weights, weights + taps_, 0.0);
      }
      term.scale.push_back(filters_.scales[output] * scale);
      term.offset[output] += rest * filters_.scales[output];
    }
    return term;
  }

  DenseSums::Weights pack(const Block& block) {
    const auto owners = std::span(owners_).subspan(block.first_column * kLanes, block.columns * kLanes);
    // A window is what the outputs of one pixel and one group read.
    std::vector<std::pair<int, int>> windows;
    std::vector<int> window_of_lane;
    for (const auto& [pixel, output] : owners) {
      const std::pair window{pixel, output / group_outputs_};
      if (output >= 0 && std::ranges::count(windows, window) == 0) windows.push_back(window);
      window_of_lane.push_back(std::ranges::find(windows, window) - windows.begin());
    }
    if (windows != windows_) find_groups(std::move(windows));

    std::vector<bool> used;
    for (const auto& owner : owners) used.push_back(owner.second >= 0);
    WeightMatrix matrix(product_, static_cast<int>(groups_.size()), used);
    for (size_t lane = 0; lane < owners.size(); ++lane) {
      const int output = owners[lane].second;
      if (output < 0) continue;
      const int* slot = &slots_[window_of_lane[lane] * group_inputs_ * taps_];
      for (int i = 0; i < group_inputs_; ++i) {
        const Lane& from = input_.lanes[output / group_outputs_ * group_inputs_ + i];
        const float* weights = filters_.of_output(output) + i * filters_.input_stride;
        const float gain = in_floats() ? from.scale : 1;
        const int zero = whole_zero(from);
        for (int tap = 0; tap < taps_; ++tap) matrix.add(*slot++, lane, weights[tap] * gain, zero);
      }
    }

    DenseSums::Weights weights{.groups = std::vector<int>(layer_.step->readers.size())};
    std::vector<std::byte> bytes;
    for (const int group : matrix.pack(bytes)) {
      ++weights.groups[groups_[group].first];
      weights.places.push_back(groups_[group].second);
    }
    weights.product = matrix.product();
    weights.kernel = dense_kernel(layer_.step->isa, weights.product, block.columns, weights.groups);
    weights.data = builder_.weights.add(bytes);
    weights.bytes = bytes.size();
    return weights;
  }

 private:
  using Address = std::pair<int, Place>;  // in a reader

  bool in_floats() const { return product_ == Product::floats || product_ == Product::halves; }

  // The part of a lane's offset that the integer sums take care of.
  int whole_zero(const Lane& lane) const {
    if (in_floats() || product_ == Product::bits || lane.scale == 0) return 0;
    return static_cast<int>(std::lrint(std::clamp(-lane.offset / lane.scale, 0.0F, 255.0F)));
  }

  // Covers what the windows read with groups of four bytes.
  void find_groups(std::vector<std::pair<int, int>> windows) {
    windows_ = std::move(windows);
    std::vector<std::pair<Address, int>> reads;
    for (const auto& [pixel, group] : windows_) {
      for (int c = group * group_inputs_; c < (group + 1) * group_inputs_; ++c) {
        const Source& source = input_.lanes[c].source;
        const std::int64_t step = source.step_x * builder_.buffer(source.buffer).pixel_bytes;
        for (int tap = 0; tap < taps_; ++tap) {
          Address address = firsts_[c];
          address.second.row += tap / window_.width * window_.dilation_y * source.step_y;
          address.second.byte += (pixel * window_.stride_x + tap % window_.width * window_.dilation_x) * step;
          reads.emplace_back(address, reads.size());
        }
      }
    }
    std::ranges::sort(reads);
    groups_.clear();
    slots_.resize(reads.size());
    const int per_group = values_per_group(product_);
    for (const auto& [address, index] : reads) {
      const auto& [reader, place] = address;
      if (groups_.empty() || groups_.back().first != reader || groups_.back().second.row != place.row ||
          place.byte >= groups_.back().second.byte + 4) {
        groups_.push_back(address);
        // Both halves of a group must be numbers, so it stays within the pixel.
        if (product_ == Product::halves) groups_.back().second.byte &= ~3;
      }
      const int channel =
          windows_[index / taps_ / group_inputs_].second * group_inputs_ + index / taps_ % group_inputs_;
      slots_[index] = (std::ssize(groups_) - 1) * per_group +
                      (place.byte - groups_.back().second.byte) * per_group / 4 +
                      (product_ == Product::bits ? input_.lanes[channel].byte % 8 : 0);
    }
  }

  Builder& builder_;
  Layer& layer_;
  const View& input_;
  const Filters& filters_;
  const Window2d& window_;
  Product product_;
  int taps_;
  int group_inputs_;
  int group_outputs_;
  std::vector<std::pair<int, int>> owners_;  // of each lane: the pixel and the output
  std::vector<Address> firsts_;              // of each input channel: its first tap

  // Of the last block, which the next one usually shares.
  std::vector<std::pair<int, int>> windows_;
  std::vector<Address> groups_;
  std::vector<int> slots_;  // for each window, input and tap
};

}  // namespace

Arrangement whole_columns(int channels) {
  Arrangement arrangement{(channels + kLanes - 1) / kLanes * kLanes, 1, std::vector<int>(channels)};
  std::iota(arrangement.lanes.begin(), arrangement.lanes.end(), 0);
  return arrangement;
}

Pending rearranging_layer(Builder& builder, View input, const Arrangement& arrangement) {
  const int channels = input.form.channels;
  const Filters ones{.outputs = channels,
                     .groups = channels,
                     .values = Tensor::of<float>({1}, {1}),
                     .integers = true,
                     .scales = std::vector(channels, 1.0F),
                     .bias = std::vector(channels, 0.0F)};
  const Form form = input.form;
  // The last cell of a row may reach past its end, where a NaN would survive its weight of zero.
  Window2d window;
  if (!holds_bytes(builder, input) &&
      std::ranges::any_of(input.lanes, [](const Lane& lane) { return lane.source.step_x != 0; })) {
    window.pads.right =
        (arrangement.cell_pixels - form.width % arrangement.cell_pixels) % arrangement.cell_pixels;
  }
  Pending moved = dense_layer(builder, std::move(input), ones, window, form, arrangement);
  moved.layer->step->info.multiplications = 0;
  return moved;
}

Pending dense_layer(Builder& builder, View input, const Filters& filters, const Window2d& window,
                    const Form& form, const std::optional<Arrangement>& arrangement) {
  const Product product = choose_product(builder, input, filters, window);
  std::vector<Padding> paddings;
  input = pad(builder, std::move(input), window, Fill::zero, paddings);

  auto layer = new_layer(builder, input, form,
                         arrangement ? *arrangement : arrange(input, window, form, product), "dense");
  CellStep& step = *layer->step;
  DensePacker packer(builder, *layer, input, filters, window, product);
  auto sums = std::make_unique<DenseSums>();

  sums->blocks = blocks_of(layer->arrangement.columns(), dense_columns(step.isa, product));
  for (const Block& block : sums->blocks) {
    sums->weights.push_back(packer.pack(block));
    step.info.weight_bytes += static_cast<std::int64_t>(sums->weights.back().bytes);
  }
  const int depth = input.form.channels / filters.groups * window.height * window.width;
  layer->largest_sum *= 255.0F * depth;
  step.operations = step.info.weight_bytes / 64;
  step.info.multiplications = element_count(form.layout.shape) * depth;
  step.sums = std::move(sums);
  step.paddings = std::move(paddings);
  pad_from(step, filters.padding_buffer);
  return {form, layer, {packer.first_term()}};
}

}  // namespace spotter::engine
