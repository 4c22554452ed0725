// Operators that sum, search or sort along axes. They work in doubles, which hold every integer that a
// model's shapes and indices take.
#include <cmath>
#include <limits>
#include <numeric>

#include "engine/ops/families.h"
#include "engine/ops/support.h"

namespace spotter::engine {
namespace {

Integers reduced_axes(const Node& node, Inputs inputs) {
  const Integers axes = optional_input(inputs, 1) ? constant_input(inputs, 1, "axes").integers() : Integers();
  if (axes.empty() && node.integer("noop_with_empty_axes", 0) == 0) return first_integers(inputs[0]->rank());
  return resolve_axes(axes, inputs[0]->rank());
}

Shape reduced_shape(const Shape& input, const Integers& axes, bool keep_axes) {
  Shape shape;
  for (size_t axis = 0; axis < input.size(); ++axis) {
    const bool reduced = std::ranges::count(axes, axis) > 0;
    if (!reduced || keep_axes) shape.push_back(reduced ? 1 : input[axis]);
  }
  return shape;
}

Types infer_reduction(const Node& node, Inputs inputs) {
  return {{inputs[0]->element(),
           reduced_shape(inputs[0]->shape(), reduced_axes(node, inputs), node.integer("keepdims", 1) != 0)}};
}

struct Reduction {
  double start;
  double (*fold)(double total, double value);
  double (*finish)(double total, double count) = [](double total, double) { return total; };
};

constexpr double kEndless = std::numeric_limits<double>::infinity();
constexpr Reduction kSum{0, [](double total, double x) { return total + x; }};
constexpr Reduction kMean{0, kSum.fold, [](double total, double count) { return total / count; }};
constexpr Reduction kProduct{1, [](double total, double x) { return total * x; }};
constexpr Reduction kLargest{-kEndless, [](double total, double x) { return std::max(total, x); }};
constexpr Reduction kSmallest{kEndless, [](double total, double x) { return std::min(total, x); }};
constexpr Reduction kSumOfSizes{0, [](double total, double x) { return total + std::abs(x); }};
constexpr Reduction kSumOfSquares{0, [](double total, double x) { return total + x * x; }};
constexpr Reduction kLength{0, kSumOfSquares.fold, [](double total, double) { return std::sqrt(total); }};
constexpr Reduction kLogSum{0, kSum.fold, [](double total, double) { return std::log(total); }};
constexpr Reduction kLogSumExp{-kEndless, [](double total, double x) {
                                 const double peak = std::max(total, x);
                                 return std::isinf(peak) ? peak
                                                         : peak + std::log1p(std::exp(-std::abs(total - x)));
                               }};

template <typename T>
using RowFold = void(const T* x, double* totals, const Row& row);

template <const Reduction& reduction, typename T>
void reduce_row(const T* x, double* totals, const Row& row) {
  const auto [length, start, step] = row;
  if (step[0] == 0) {
    *totals = std::accumulate(x, x + length, *totals,
                              [](double total, T value) { return reduction.fold(total, value); });
  } else {
    for (std::int64_t i = 0; i < length; ++i) totals[i * step[0]] = reduction.fold(totals[i * step[0]], x[i]);
  }
}

template <typename T>
void reduce_as(const Reduction& reduction, RowFold<T>* fold_row, const Node& node, Inputs inputs,
               Tensor& output) {
  const Tensor input = inputs[0]->converted(data_type_of<T>());
  Tensor result(DataType::f64, reduced_shape(input.shape(), reduced_axes(node, inputs), true));
  const std::span<double> totals = result.as<double>();
  std::ranges::fill(totals, reduction.start);
  const T* x = input.as<T>().data();
  for_each_row(input.shape(), {broadcast_strides(result.shape(), input.shape())}, [&](const Row& row) {
    fold_row(x, &totals[row.start[0]], row);
    x += row.length;
  });
  const double count = static_cast<double>(input.count()) / totals.size();
  for (double& total : totals) total = reduction.finish(total, count);
  convert(result, output);
}

template <const Reduction& reduction>
void evaluate_reduction(const Node& node, Inputs inputs, Outputs outputs) {
  if (is_float(inputs[0]->element()))
    return reduce_as<float>(reduction, reduce_row<reduction>, node, inputs, outputs[0]);
  reduce_as<double>(reduction, reduce_row<reduction>, node, inputs, outputs[0]);
}

// Gives `work` each line along `axis`, and puts the `length` values that it leaves at the line's start
// into `output`.
void map_lines(const Tensor& input, int axis, std::int64_t length, Tensor& output,
               const std::function<void(std::span<double>)>& work) {
  const AroundAxis around(input.shape(), axis);
  const Tensor source = input.converted(DataType::f64);
  Tensor result(DataType::f64, output.shape());
  const double* x = source.as<double>().data();
  double* y = result.as<double>().data();
  std::vector<double> line(around.size);
  for (std::int64_t block = 0; block < around.outer;
       ++block, x += around.size * around.inner, y += length * around.inner) {
    for (std::int64_t lane = 0; lane < around.inner; ++lane) {
      for (std::int64_t i = 0; i < around.size; ++i) line[i] = x[i * around.inner + lane];
      work(line);
      for (std::int64_t i = 0; i < length; ++i) y[i * around.inner + lane] = line[i];
    }
  }
  convert(result, output);
}

Types infer_arg_extreme(const Node& node, Inputs inputs) {
  const int axis = resolve_axis(node.integer("axis", 0), inputs[0]->rank());
  if (inputs[0]->shape()[axis] == 0) fail("its input is empty");
  return {{DataType::s64, reduced_shape(inputs[0]->shape(), {axis}, node.integer("keepdims", 1) != 0)}};
}

void evaluate_arg_extreme(const Node& node, Inputs inputs, Outputs outputs) {
  const double sign = node.op == "ArgMax" ? 1 : -1;
  const bool last = node.integer("select_last_index", 0) != 0;
  map_lines(*inputs[0], resolve_axis(node.integer("axis", 0), inputs[0]->rank()), 1, outputs[0],
            [&](std::span<double> line) {
              size_t best = 0;
              for (size_t i = 1; i < line.size(); ++i) {
                if (sign * line[i] > sign * line[best] || (last && line[i] == line[best])) best = i;
              }
              line[0] = best;
            });
}

Types infer_top_k(const Node& node, Inputs inputs) {
  Shape shape = inputs[0]->shape();
  std::int64_t& size = shape[resolve_axis(node.integer("axis", -1), shape.size())];
  require_count(inputs[1], 1, "input 'K'");
  const std::int64_t k = constant_input(inputs, 1, "K").integers()[0];
  if (k < 0 || k > size) fail("it cannot take {} of {} values", k, size);
  size = k;
  return {{inputs[0]->element(), shape}, {DataType::s64, shape}};
}

void evaluate_top_k(const Node& node, Inputs inputs, Outputs outputs) {
  const int axis = resolve_axis(node.integer("axis", -1), inputs[0]->rank());
  const std::int64_t k = outputs[0].shape()[axis];
  const double sign = node.integer("largest", 1) != 0 ? -1 : 1;
  std::vector<std::pair<double, size_t>> ranked(inputs[0]->shape()[axis]);
  map_lines(*inputs[0], axis, k, outputs[1], [&](std::span<double> line) {
    // NaN has no order, which sorting needs, so it ranks last.
    for (size_t i = 0; i < line.size(); ++i) ranked[i] = {std::isnan(line[i]) ? kEndless : sign * line[i], i};
    std::partial_sort(ranked.begin(), ranked.begin() + k, ranked.end());
    for (std::int64_t i = 0; i < k; ++i) line[i] = ranked[i].second;
  });
  const Node gather{.op = "GatherElements", .attributes = {{"axis", std::int64_t{axis}}}};
  find_operator(gather)->evaluate(gather, std::array<const Tensor*, 2>{inputs[0], &outputs[1]},
                                  outputs.first(1));
}

int cumulative_axis(Inputs inputs) {
  require_count(inputs[1], 1, "axis");
  return resolve_axis(constant_input(inputs, 1, "axis").integers()[0], inputs[0]->rank());
}

Types infer_cumulative_sum(const Node&, Inputs inputs) {
  cumulative_axis(inputs);
  return {inputs[0]->type()};
}

void evaluate_cumulative_sum(const Node& node, Inputs inputs, Outputs outputs) {
  const int axis = cumulative_axis(inputs);
  const bool exclusive = node.integer("exclusive", 0) != 0;
  const bool reverse = node.integer("reverse", 0) != 0;
  map_lines(*inputs[0], axis, inputs[0]->shape()[axis], outputs[0], [&](std::span<double> line) {
    double total = 0;
    for (size_t i = 0; i < line.size(); ++i) {
      double& value = line[reverse ? line.size() - 1 - i : i];
      const double before = std::exchange(total, total + value);
      value = exclusive ? before : total;
    }
  });
}

constexpr Operator kReductionOperators[] = {
    {"ArgMax", infer_arg_extreme, evaluate_arg_extreme},
    {"ArgMin", infer_arg_extreme, evaluate_arg_extreme},
    {"CumSum", infer_cumulative_sum, evaluate_cumulative_sum, 2},
    {"ReduceL1", infer_reduction, evaluate_reduction<kSumOfSizes>},
    {"ReduceL2", infer_reduction, evaluate_reduction<kLength>},
    {"ReduceLogSum", infer_reduction, evaluate_reduction<kLogSum>},
    {"ReduceLogSumExp", infer_reduction, evaluate_reduction<kLogSumExp>},
    {"ReduceMax", infer_reduction, evaluate_reduction<kLargest>},
    {"ReduceMean", infer_reduction, evaluate_reduction<kMean>},
    {"ReduceMin", infer_reduction, evaluate_reduction<kSmallest>},
    {"ReduceProd", infer_reduction, evaluate_reduction<kProduct>},
    {"ReduceSum", infer_reduction, evaluate_reduction<kSum>},
    {"ReduceSumSquare", infer_reduction, evaluate_reduction<kSumOfSquares>},
    {"TopK", infer_top_k, evaluate_top_k, 2},
};

}  // namespace

std::span<const Operator> reduction_operators() { return kReductionOperators; }

}  // namespace spotter::engine
