#pragma once

#include <functional>

#include "engine/lowering/builder.h"

// Turning one kind of value into another, with a step where that takes one.
namespace spotter::engine {

// Bytes are rounded and saturated. `reason` explains the step if it does nothing else.
View store(Builder& builder, Pending pending, DataType element, const std::string& reason = "");
// Bytes that hold round(value * by + plus), by the cheapest way. The lanes have scale 1 and offset 0.
View to_bytes(Builder& builder, View view, const std::vector<float>& by, const std::vector<float>& plus);

bool holds_bytes(const Builder& builder, const View& view);
// Replaces the lanes that `pick` names by what `make` gives for a view of them alone.
void replace_lanes(View& view, const std::function<bool(int channel)>& pick,
                   const std::function<View(View)>& make);
// Lanes of bytes become floats. With `plain`, every lane gets the scale 1 and the offset 0 too.
View to_floats(Builder& builder, View view, const std::string& reason, bool plain = false);
// Turns a view of floats into one of bf16, which only dense layers read, unless its pixels are too thin.
bool to_halves(Builder& builder, View& view);
// All bytes or all floats.
View of_one_type(Builder& builder, View view);

// The stored value that stands for zero, if there is one.
std::optional<float> stored_zero(const Builder& builder, const Lane& lane);
enum class Fill { zero, lowest };
// A view whose buffers have margins for the window, which `paddings` fill.
View pad(Builder& builder, View view, const Window2d& window, Fill fill, std::vector<Padding>& paddings);

// The tensor as a separable view, if it is one or is pending. A pending one is stored as floats.
std::optional<View> existing_view(Builder& builder, const std::string& tensor);
// The tensor as a view of the given form, which may broadcast it. The type is f32, u8 or s8.
View view_in_form(Builder& builder, const std::string& tensor, const Form& form);
View view_in_form(Builder& builder, const Strided& array, const Form& form);
// A view whose channels lie along `axis`.
View rows_view(Builder& builder, const std::string& tensor, int axis);
// The lanes in the row-major order of the channel axes.
View in_axis_order(View view);

Strided strided(Builder& builder, const std::string& tensor);
// The tensor without gaps, its axes nested in the given order.
Strided packed(Builder& builder, const std::string& tensor, const std::vector<int>& order,
               const std::string& reason);
Strided row_major(Builder& builder, const std::string& tensor, const std::string& reason);
// The layout that tells in which order the tensor's axes are nested now.
const Layout& layout_of(Builder& builder, const std::string& tensor);
// One step that copies each tensor into its part of an array. It is a mere reorder if it has a reason.
void copy_tensors(Builder& builder, const std::vector<std::pair<std::string, Strided>>& parts,
                  const std::string& reason = "");

}  // namespace spotter::engine
