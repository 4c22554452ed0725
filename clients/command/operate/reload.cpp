#include <nlohmann/json.hpp>

#include "clients/command/operate/commands.h"
#include "clients/command/output/output.h"
#include "clients/command/service/service_arguments.h"

namespace spotter::clients {
namespace {

class ReloadCommand final : public Command {
 public:
  void declare(Options& options) override {
    service_.declare(options);
    options.add_json(json_);
  }

  ExitStatus run() override {
    const Json changes = service_.call({{"command", "reload"}});
    if (json_) {
      print_json(changes);
      return ExitStatus::done;
    }
    std::string text;
    for (const auto& [change, names] : changes.items()) {
      for (const Json& name : names)
        text += fmt::format("\n{} {}", change, printable(name.get<std::string>()));
    }
    fmt::print("Reloaded.{}\n", text.empty() ? " No stream has changed." : text);
    return ExitStatus::done;
  }

 private:
  ServiceArguments service_;
  bool json_ = false;
};

}  // namespace

std::unique_ptr<Command> make_reload() { return std::make_unique<ReloadCommand>(); }

}  // namespace spotter::clients
