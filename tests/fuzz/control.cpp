#include <nlohmann/json.hpp>

#include "daemon/extension/commands.h"
#include "daemon/wire/messages.h"
#include "tests/fuzz/fuzzer.h"

using namespace spotter;

// A request on its way to a handler and back, and a message as a subscriber reads it.
void fuzz(std::string_view input) {
  daemon::Commands commands;
  commands.add("status", {}, [](ObjectReader&) { return Json::object(); });
  commands.add("capture", {"stream", "frames", "share"}, [](ObjectReader& request) {
    return Json{request.require("stream").text(), request.require("frames").integer(1, 1000),
                request.require("share").number(0, 1)};
  });
  const auto call = std::make_shared<daemon::Call>();
  commands.dispatch(input, call);
  must([&] { return Json::parse(call->answer().value()).at("ok").get<bool>(); });
  wire::parse_message(input);
}
