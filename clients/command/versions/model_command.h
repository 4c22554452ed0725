#pragma once

#include <nlohmann/json.hpp>

#include "clients/command/output/output.h"
#include "clients/command/service/service_arguments.h"

namespace spotter::clients {

// A subcommand that asks the service about one stream's model.
class ModelCommand : public Command {
 public:
  void declare(Options& options) final {
    options.add("STREAM", stream_, "The stream's name, or STREAM/STAGE for a stage of its cascade")
        .required();
    declare_own(options);
    service_.declare(options);
    options.add_json(json_);
  }

  ExitStatus run() final {
    const Json result = ask();
    json_ ? print_json(result) : print(result);
    return succeeded(result) ? ExitStatus::done : ExitStatus::failed;
  }

 protected:
  virtual void declare_own(Options& /*options*/) {}
  virtual Json ask() const = 0;
  virtual void print(const Json& result) const = 0;
  virtual bool succeeded(const Json& /*result*/) const { return true; }

  Json call(const char* command, Json request = Json::object()) const {
    request.update({{"command", command}, {"stream", stream_}});
    return service_.call(request);
  }
  static std::string text_of(const Json& value) { return printable(value.get<std::string>()); }

 private:
  std::string stream_;
  ServiceArguments service_;
  bool json_ = false;
};

}  // namespace spotter::clients
