// Session::run_ahead() leaves work out, and must give the bits of Session::run().
#include <gtest/gtest.h>

#include <random>

#include "engine/plan/plan.h"
#include "engine/reuse/held_run.h"
#include "tests/engine/runtime/compiled.h"
#include "tests/engine/runtime/random_network.h"

namespace spotter::engine {
namespace {

using Ints = std::vector<std::int64_t>;

std::shared_ptr<const Model> for_pixels(const Graph& graph, unsigned seed, std::optional<Table> table = {}) {
  const auto isas = available_isas();
  return std::make_shared<const Model>(
      graph, CompileOptions{.pixels = PixelInput{{0.008F, 0.008F, 0.008F}, {-1.024F, -1.024F, -1.024F}},
                            .isa = isas[seed % isas.size()],
                            .table = table});
}

// Noise between the rows `top` and `bottom`. The rows above are alike, and so are those below.
void draw(const PixelBuffer& pixels, unsigned seed, int top, int bottom) {
  for (int y = 0; y < pixels.height; ++y) {
    std::minstd_rand random(1 + seed * 1000 + std::clamp(y, top, bottom));
    std::generate_n(pixels.data + y * pixels.row_stride, pixels.width * 3, [&] { return random() >> 8; });
  }
}

TEST(RunAhead, BarsChangeNoBit) {
  WorkerPool pool(3);
  for (unsigned seed = 0; seed < 90; ++seed) {
    const auto model = for_pixels(random_network(seed, seed % 4 != 0, 3, 40), seed);
    Session whole(model);
    Session quick(model);
    const int height = whole.pixels().height;
    for (const auto& [top, bottom] : {std::pair(height / 3, height * 2 / 3), {0, height / 5}, {0, 0}}) {
      for (Session* session : {&whole, &quick}) draw(session->pixels(), seed + bottom, top, bottom);
      whole.run();
      quick.run_ahead(seed % 3 == 0 ? &pool : nullptr);
      for (size_t i = 0; i < whole.outputs().size(); ++i)
        ASSERT_EQ(quick.outputs()[i].floats(), whole.outputs()[i].floats()) << "seed " << seed;
    }
  }
}

// Two levels, each with a branch for boxes and one for scores. As columns, the boxes are the means of
// distributions plus anchors; as rows, there is objectness too.
std::pair<Graph, Table> random_detector(unsigned seed) {
  testing::GraphBuilder b(seed);
  const bool quantized = seed % 3 != 0;
  const bool rows = seed % 2 == 0;
  const std::int64_t classes = 1 + seed * 7 % 37;
  const auto layer = [&](const std::string& x, std::int64_t filters, testing::ConvOptions options = {}) {
    options.quantized = quantized;
    const std::string y = b.silu(b.conv(x, filters, options));
    return quantized ? b.qdq(y, 0.01F, 30) : y;
  };
  const auto last = [&](const std::string& x, std::int64_t filters) {
    return b.conv(x, filters, {.kernel = 1, .quantized = quantized});
  };
  std::string x = b.input({1, 3, 30 + seed % 5, 50 + seed * 11 % 100});
  if (quantized) x = b.qdq(x, 0.008F, 128);
  testing::GraphBuilder::Names heads;
  std::int64_t entries = 0;
  for (int level = 0; level < 2; ++level) {
    x = layer(x, 16, {.stride = 2});
    const std::string box =
        layer(layer(x, 24, {.dilation = 1 + seed / 4 % 2}), 24, {.group = seed % 5 < 2 ? 24 : 1});
    const std::string scores = last(layer(x, 16), classes);
    const testing::GraphBuilder::Names parts =
        rows ? std::vector{last(box, 4), b.op("Sigmoid", {last(box, 1)}), b.op("Sigmoid", {scores})}
             : std::vector{last(box, 64), scores};
    const std::string head = b.op("Concat", parts, {{"axis", std::int64_t{1}}});
    const Shape shape = b.shape_of(head);
    heads.push_back(b.op("Reshape", {head, b.integers({1, shape[1], -1})}));
    entries += shape[2] * shape[3];
  }
  const std::string joined = b.op("Concat", heads, {{"axis", std::int64_t{2}}});
  if (rows) {
    return {b.prepared({b.op("Transpose", {joined}, {{"perm", Ints{0, 2, 1}}})}),
            {static_cast<int>(entries), static_cast<int>(5 + classes), true, 4, 1}};
  }
  const auto parts =
      b.op_with_outputs("Split", {joined, b.integers({64, classes})}, 2, {{"axis", std::int64_t{1}}});
  std::string box = b.op("Transpose", {b.op("Reshape", {parts[0], b.integers({1, 4, 16, -1})})},
                         {{"perm", Ints{0, 2, 1, 3}}});
  box = b.conv(b.op("Softmax", {box}, {{"axis", std::int64_t{1}}}), 1, {.kernel = 1, .bias = false});
  box = b.op("Add", {b.op("Reshape", {box, b.integers({1, 4, -1})}), b.random({1, 4, entries})});
  return {b.prepared({b.op("Concat", {box, b.op("Sigmoid", {parts[1]})}, {{"axis", std::int64_t{1}}})}),
          {static_cast<int>(entries), static_cast<int>(4 + classes), false, 4, static_cast<int>(classes)}};
}

// The `count` entries with the best scores, or a few more, and the score that they reach.
std::pair<Entries, float> best_entries(const Tensor& output, const Table& table, int count) {
  const auto all = output.as<float>();
  const auto value = [&](int entry, int i) {
    return all[table.entry_a_row ? entry * table.values + i : i * table.entries + entry];
  };
  std::vector<float> best(table.entries, -INFINITY);
  for (int entry = 0; entry < table.entries; ++entry) {
    for (int i = 0; i < table.scores; ++i)
      best[entry] = std::max(best[entry], value(entry, table.first_score + i));
  }
  std::vector<float> ranked = best;
  std::ranges::sort(ranked, std::greater());
  const float floor = ranked[count - 1];
  Entries entries;
  for (int entry = 0; entry < table.entries; ++entry) {
    if (best[entry] < floor) continue;
    entries.indices.push_back(entry);
    for (int i = 0; i < table.values; ++i) entries.values.push_back(value(entry, i));
  }
  return {entries, floor};
}

void expect_table(Results& results, const Tensor& output, const Table& table) {
  for (const int count : {1, 9, table.entries / 2}) {
    const auto [expected, floor] = best_entries(output, table, count);
    const Entries* entries = results.entries(floor);
    ASSERT_NE(entries, nullptr);
    EXPECT_EQ(entries->indices, expected.indices);
    EXPECT_EQ(entries->values, expected.values);
  }
  EXPECT_EQ(results.outputs()[0].floats(), output.floats());
}

TEST(RunAhead, ATablesEntriesAreComputedAsTheyAreAskedFor) {
  for (unsigned seed = 0; seed < 24; ++seed) {
    SCOPED_TRACE(seed);
    const auto [graph, table] = random_detector(seed);
    Session whole(for_pixels(graph, seed));
    Session quick(for_pixels(graph, seed, table));
    HeldRun held(for_pixels(graph, seed, table));
    ASSERT_LT(quick.model().plan().steps_ahead.size(), quick.model().steps().size());
    for (const int bottom : {100, 20}) {
      for (Session* session : {&whole, &quick}) draw(session->pixels(), seed, 0, bottom);
      whole.run();
      quick.run_ahead();
      expect_table(quick.results(), whole.outputs()[0], table);
      held.run(whole.pixels(), {});
      expect_table(held.results(), whole.outputs()[0], table);
    }
  }
}

TEST(RunAhead, ATableThatIsNotJoinedFromLayersIsComputedWhole) {
  testing::GraphBuilder b;
  const std::string table = b.op("Reshape", {b.conv(b.input({1, 3, 8, 8}), 18), b.integers({1, 6, 192})});
  Session session(for_pixels(b.prepared({table}), 0, Table{192, 6, false, 4, 2}));
  draw(session.pixels(), 0, 0, 8);
  session.run();
  const std::vector<float> expected = session.outputs()[0].floats();
  session.run_ahead();
  EXPECT_EQ(session.results().entries(0), nullptr);
  EXPECT_EQ(session.outputs()[0].floats(), expected);
}

}  // namespace
}  // namespace spotter::engine
