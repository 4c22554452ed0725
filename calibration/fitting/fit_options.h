#pragma once

#include <array>
#include <string_view>

namespace spotter::calibration {

enum class RangeMethod { least_error, min_max, percentile };
enum class Rounding { compensated, nearest };

inline constexpr std::array<std::string_view, 3> kRangeMethodNames{"least-error", "min-max", "percentile"};
inline constexpr std::array<std::string_view, 2> kRoundingNames{"compensated", "nearest"};

// How steps and weights are chosen. The defaults are what measures best.
struct FitOptions {
  RangeMethod ranges = RangeMethod::least_error;
  double percentile = 99.99;
  bool symmetric = false;   // zero points are 128, or 0 where nothing is negative
  bool per_tensor = false;  // a tensor's channels share one step
  Rounding rounding = Rounding::compensated;
  bool bias_correction = true;
  // No two weights that AVX2 adds in 16 bits may overflow there, so that CPUs without VNNI can use
  // their fastest instructions.
  bool avx2_safe = true;
};

}  // namespace spotter::calibration
