#pragma once

#include <optional>

#include "engine/lowering/builder.h"

// The layers that rules build from views.
namespace spotter::engine {

// The weights of a convolution. Output o has, for input i of its group and tap t of the window, the
// weight values[o * output_stride + i * input_stride + t] * scales[o].
struct Filters {
  int outputs = 0;
  int groups = 1;
  Tensor values;  // floats
  std::int64_t output_stride = 0;
  std::int64_t input_stride = 0;
  bool integers = false;  // the values are whole, and 255 at most in size
  std::vector<float> scales;
  std::vector<float> bias;
  int padding_buffer = -1;  // if set, its first byte is the padding

  const float* of_output(int output) const {
    return reinterpret_cast<const float*>(values.data()) + output * output_stride;
  }
};

// `form` is the result's. Any convolution can be dense, and a depthwise one is faster as such.
Pending dense_layer(Builder& builder, View input, const Filters& filters, const Window2d& window,
                    const Form& form, const std::optional<Arrangement>& arrangement = std::nullopt);
Pending depthwise_layer(Builder& builder, View input, const Filters& filters, const Window2d& window,
                        const Form& form);
Pending window_sum_layer(Builder& builder, View input, const Window2d& window, const Form& form);
Pending blend_layer(Builder& builder, View input, std::vector<Blend> ys, std::vector<Blend> xs,
                    const Form& form);
// The view's own values in the given lanes, by a convolution that changes nothing.
Pending rearranging_layer(Builder& builder, View input, const Arrangement& arrangement);
// The view's own values, open to more terms.
Pending identity_layer(Builder& builder, const View& input);
View window_maximum(Builder& builder, View input, const Window2d& window, const Form& form);
// The same values in a buffer of their own.
View copy_of(Builder& builder, View input, const std::string& reason);

// What the layers share.
// The channels in order, one pixel to a cell.
Arrangement whole_columns(int channels);
std::shared_ptr<Layer> new_layer(const Builder& builder, const View& input, const Form& form,
                                 const Arrangement& arrangement, const std::string& kernel);
// See Filters::padding_buffer.
void pad_from(CellStep& step, int buffer);
// Puts the layer into the plan if need be, and gives it one more buffer to write.
View add_sink(Builder& builder, Layer& layer, const Form& form, DataType element, Sink sink);
// The reader for a lane's windows, and the place of the first tap.
std::pair<int, Place> read_window(const Builder& builder, Layer& layer, const Lane& lane,
                                  const Window2d& window);

}  // namespace spotter::engine
