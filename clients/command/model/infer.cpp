#include <fmt/ranges.h>

#include <algorithm>
#include <cstring>
#include <nlohmann/json.hpp>

#include "clients/command/model/commands.h"
#include "clients/command/model/model_file.h"
#include "clients/command/output/output.h"
#include "engine/npy/npy_file.h"
#include "engine/passes/prepare.h"
#include "engine/runtime/session.h"
#include "pipeline/network/network.h"

namespace spotter::clients {
namespace {

// The shape under which `given` is the model's input: its own, or with a batch of 1 in front.
engine::Shape fit_shape(engine::Shape given, const engine::Shape& wanted) {
  const engine::Shape original = given;
  if (given.size() + 1 == wanted.size()) given.insert(given.begin(), 1);
  if (!std::ranges::equal(given, wanted,
                          [](auto length, auto fixed) { return fixed < 0 || length == fixed; })) {
    fail("its shape is {}, but the model takes {}", engine::to_string(original), engine::to_string(wanted));
  }
  return given;
}

// A float input takes numbers of any type. Rounding them for another input would be a guess.
void copy_input(const engine::Tensor& given, engine::Tensor& input) {
  if (given.element() == input.element()) {
    std::copy_n(given.data(), given.type().bytes(), input.data());
  } else if (input.element() == engine::DataType::f32) {
    std::ranges::copy(given.floats(), input.as<float>().begin());
  } else {
    fail("it holds {}, but the model takes {}", to_string(given.element()), to_string(input.element()));
  }
}

class InferCommand final : public Command {
 public:
  void declare(Options& options) override {
    options.add("MODEL", path_, "A model card or an ONNX file").required();
    options.add("IN.npy", input_files_, "A tensor for each of the model's inputs, already normalized")
        .required();
    options.add("--out", folder_, "Where 0.npy, 1.npy, ... are written").shown_as("DIR").required();
    model_options_.declare_precision(options);
    options.add_json(json_);
  }

  ExitStatus run() override {
    ModelFile file(path_, model_options_);
    std::vector<engine::Shape> shapes;
    const std::vector<engine::Tensor> inputs = read_inputs(file.graph, shapes);
    std::vector<std::string> names;
    engine::Session session(in_context(path_.string(), [&] {
      if (file.card) pipeline::choose_outputs(file.card->output.tensors, file.graph);
      names = file.graph.outputs;
      return std::make_shared<const engine::Model>(engine::prepare(std::move(file.graph), shapes),
                                                   engine::CompileOptions{.precision = file.precision});
    }));
    for (size_t i = 0; i < inputs.size(); ++i) {
      in_context(input_files_[i].string(), [&] { copy_input(inputs[i], session.input(i)); });
    }
    WorkerPool pool;
    session.run(&pool);
    write_outputs(session, names);
    return ExitStatus::done;
  }

 private:
  std::vector<engine::Tensor> read_inputs(const engine::Graph& graph,
                                          std::vector<engine::Shape>& shapes) const {
    if (input_files_.size() != graph.inputs.size()) {
      throw UsageError(fmt::format("{} takes one .npy file for each of its inputs: {}", path_.string(),
                                   fmt::join(graph.inputs, ", ")));
    }
    std::vector<engine::Tensor> inputs;
    for (size_t i = 0; i < input_files_.size(); ++i) {
      inputs.push_back(engine::read_npy(input_files_[i]));
      shapes.push_back(in_context(input_files_[i].string(), [&] {
        return fit_shape(inputs[i].shape(), graph.type_of(graph.inputs[i]).shape);
      }));
    }
    return inputs;
  }

  void write_outputs(const engine::Session& session, const std::vector<std::string>& names) const {
    std::error_code error;
    std::filesystem::create_directories(folder_, error);
    if (error) fail("cannot make the folder {}: {}", folder_.string(), error.message());
    Json outputs = Json::array();
    Table table({"File", "Output", "Type", "Shape"});
    for (size_t i = 0; i < names.size(); ++i) {
      const engine::Tensor& tensor = session.outputs()[i];
      const auto file = folder_ / fmt::format("{}.npy", i);
      engine::write_npy(tensor, file);
      const std::string type(to_string(tensor.element()));
      outputs.push_back(
          {{"file", file.string()}, {"name", names[i]}, {"type", type}, {"shape", tensor.shape()}});
      table.add({file.string(), names[i], type, engine::to_string(tensor.shape())});
    }
    json_ ? print_json({{"precision", session.model().precision()}, {"outputs", outputs}}) : table.print();
  }

  std::filesystem::path path_;
  std::vector<std::filesystem::path> input_files_;
  std::filesystem::path folder_;
  ModelOptions model_options_{.precision = "fp32"};
  bool json_ = false;
};

}  // namespace

std::unique_ptr<Command> make_infer_command() { return std::make_unique<InferCommand>(); }

}  // namespace spotter::clients
