#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "engine/graph/graph.h"
#include "engine/kernels/isa.h"
#include "engine/runtime/table.h"

namespace spotter::engine {

// What float convolutions and matrix products compute in. Quantized layers are not affected.
enum class FloatPrecision { fp32, bf16 };

// Makes the graph's one input an 8-bit picture with interleaved channels. For channel c, the value
// that the network sees is pixel * scale[c] + offset[c].
struct PixelInput {
  std::vector<float> scale;
  std::vector<float> offset;
  bool channels_last = false;  // the graph's input is [1, H, W, C] and not [1, C, H, W]
};

struct CompileOptions {
  FloatPrecision precision = FloatPrecision::fp32;
  std::optional<PixelInput> pixels;
  Isa isa = best_isa();
  std::optional<Table> table;  // see Results::entries()
};

// One executed step, for `inspect` and `profile`.
struct StepInfo {
  std::string name;                // of the main node in the source graph
  std::string operation;           // such as "Conv 3x3 + SiLU"
  std::vector<std::string> nodes;  // every source node that the step stands for
  std::string kernel;
  std::string precision;  // of the arithmetic: "int8", "fp32", "bf16" or "binary"
  std::string input_type;
  std::string output_type;
  Shape output_shape;
  std::int64_t multiplications = 0;
  std::int64_t weight_bytes = 0;
  std::string conversion_reason;  // set only where the step merely reorders or converts
  std::vector<int> sources;       // the earlier steps whose results it reads
};

struct Plan;

// A network, checked, packed and ready to run. It never changes, so any number of sessions share it.
class Model {
 public:
  // `graph` has been through prepare() (engine/passes/prepare.h). To tap a tensor, list it among the
  // graph's outputs.
  explicit Model(const Graph& graph, const CompileOptions& options = {});
  ~Model();

  const std::vector<TensorType>& inputs() const;
  const std::vector<TensorType>& outputs() const;
  const std::vector<StepInfo>& steps() const;
  // The precision that does most of the multiplications.
  std::string precision() const;
  // What each session allocates for activations.
  size_t activation_bytes() const;

  const Plan& plan() const { return *plan_; }

 private:
  std::unique_ptr<const Plan> plan_;
};

}  // namespace spotter::engine
