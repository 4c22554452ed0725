// Writes the model's input for each frame of a video to standard output, as interleaved 8-bit pixels.
//
//   served_inputs CARD VIDEO

#include <cstdio>

#include "pipeline/path/workspace.h"
#include "pipeline/source/source.h"

int main(int argc, char** argv) try {
  using namespace spotter::pipeline;
  if (argc != 3) return 2;
  Workspace workspace(load_network(argv[1]));
  Source source({.location = argv[2]});
  const auto write = [](const auto& picture) {
    for (int y = 0; y < picture.size().height; ++y) {
      const auto row = picture.view().row(y);
      std::fwrite(row.data(), 1, row.size(), stdout);
    }
  };
  while (const auto frame = source.next()) {
    workspace.load(*frame);
    std::visit(write, workspace.served().picture);
  }
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
