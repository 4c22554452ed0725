#include "pipeline/card/card.h"

#include <nlohmann/json.hpp>

#include "pipeline/decode/decoder.h"
#include "tests/fuzz/fuzzer.h"

using namespace spotter;

// The input is a card, then a zero byte and its label file.
void fuzz(std::string_view input) {
  const size_t end = std::min(input.find('\0'), input.size());
  if (leads_outside(input.substr(0, end))) return;
  write_input("labels.txt", input.substr(std::min(end + 1, input.size())));
  const auto path = write_input("card.json", input.substr(0, end));
  const pipeline::Card card = pipeline::read_card(path);
  must([&] {
    write_input("card.json", format_json(card_to_json(card, path.parent_path())));
    const pipeline::Card again = pipeline::read_card(path);
    if (again.input != card.input || again.labels != card.labels) fail("the card changed on being written");
  });
  // Outputs of three classes that one decoder or another takes, for an input of 32x32.
  const std::vector<std::vector<engine::Shape>> heads{
      {{1, 3}},   {{1, 21, 8}}, {{1, 7, 21}}, {{1, 24, 1, 1}, {1, 24, 2, 2}}, {{1, 9, 4}, {1, 9, 4}},
      {{1, 9, 6}}};
  pipeline::DecoderSetup setup{.spec = card.output, .width = 32, .height = 32, .labels = card.labels};
  for (const engine::Shape& shape : heads[input.size() % heads.size()]) {
    setup.outputs.push_back({engine::DataType::f32, shape});
    setup.output_names.push_back(std::to_string(setup.outputs.size()));
  }
  pipeline::make_decoder(setup);
}
