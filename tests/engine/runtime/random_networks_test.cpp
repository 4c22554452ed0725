#include <fmt/format.h>
#include <gtest/gtest.h>

#include <cmath>
#include <cstdlib>

#include "tests/engine/runtime/compiled.h"
#include "tests/engine/runtime/random_network.h"

namespace spotter::engine {
namespace {

// SPOTTER_SEEDS asks for a longer search.
unsigned seed_count(unsigned usual) {
  const char* wanted = std::getenv("SPOTTER_SEEDS");
  return wanted != nullptr ? std::atoi(wanted) : usual;
}

// A value on the border between two 8-bit steps may round either way, and later layers spread that a
// little. A wrong weight, lane or padding moves values by their own size.
void expect_close(const Tensor& actual, const Tensor& expected, bool quantized) {
  ASSERT_EQ(actual.type(), expected.type());
  const std::vector<float> got = actual.floats();
  const std::vector<float> wanted = expected.floats();
  float range = 1;
  for (const float value : wanted) range = std::max(range, std::abs(value));
  double total = 0;
  for (size_t i = 0; i < got.size(); ++i) {
    ASSERT_NEAR(got[i], wanted[i], range * (quantized ? 0.06F : 2e-5F))
        << "at " << i << " of " << to_string(actual.shape());
    total += std::abs(got[i] - wanted[i]);
  }
  EXPECT_LT(total / (got.size() + 10), range * 0.005F);
}

void check_random_networks(bool quantized) {
  for (unsigned seed = 0; seed < seed_count(150) && !::testing::Test::HasFailure(); ++seed) {
    const Graph graph = random_network(seed, quantized);
    const auto inputs = testing::random_inputs(graph, seed);
    const auto expected = interpret(graph, inputs);
    for (const Isa isa : available_isas()) {
      SCOPED_TRACE(fmt::format("seed {} on {}: {}", seed, to_string(isa),
                               fmt::join(testing::operators_of(graph), " ")));
      const auto actual = run_compiled(graph, inputs, {.isa = isa});
      for (size_t i = 0; i < expected.size(); ++i) expect_close(actual[i], expected[i], quantized);
    }
  }
}

TEST(RandomNetworks, FloatOnesMatchThePlainOperatorsOnEveryInstructionSet) { check_random_networks(false); }

TEST(RandomNetworks, QuantizedOnesMatchThePlainOperatorsOnEveryInstructionSet) {
  check_random_networks(true);
}

TEST(RandomNetworks, PixelsGiveWhatTheirFloatsGive) {
  for (unsigned seed = 0; seed < seed_count(200) && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    const bool quantized = seed % 2 == 1;
    const Graph graph = random_network(seed, quantized, 3);
    const PixelInput coding{{0.0081F, 0.0072F, 0.0077F},
                            {seed % 3 == 0 ? 0 : -1.01F, 0, seed % 3 == 0 ? 0 : -0.77F}};
    Session session(std::make_shared<const Model>(graph, CompileOptions{.pixels = coding}));
    const PixelBuffer pixels = session.pixels();
    Tensor input = testing::random_tensor(graph.type_of(graph.inputs[0]), seed, 0, 255);
    for (int i = 0, plane = pixels.width * pixels.height; float& value : input.as<float>()) {
      const int c = i / plane;
      const auto level = static_cast<std::uint8_t>(value);
      pixels.data[i % plane / pixels.width * pixels.row_stride + i % pixels.width * 3 + c] = level;
      value = level * coding.scale[c] + coding.offset[c];
      ++i;
    }
    session.run();
    session.run();
    expect_close(session.outputs()[0], interpret(graph, {&input, 1})[0], quantized);
  }
}

TEST(RandomNetworks, GiveTheSameBitsOnAnyNumberOfCores) {
  WorkerPool pool(3);
  for (unsigned seed = 0; seed < seed_count(40); ++seed) {
    const Graph graph = random_network(seed, seed % 2 == 1, 0, 24);
    const auto inputs = testing::random_inputs(graph, seed);
    EXPECT_EQ(run_compiled(graph, inputs, {}, &pool)[0].floats(), run_compiled(graph, inputs)[0].floats())
        << seed;
  }
}

}  // namespace
}  // namespace spotter::engine
