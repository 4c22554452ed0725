#include "clients/cpp/control.h"

#include <nlohmann/json.hpp>

#include "clients/cpp/connection.h"
#include "common/error.h"
#include "daemon/endpoint/frames.h"

namespace spotter::clients {
namespace {

// A socket file shows by itself whether its daemon lives, and that one may still be loading its models.
constexpr std::chrono::seconds kLocalPatience{30};
constexpr std::chrono::seconds kRemotePatience{10};

Json next_answer(Connection& connection) {
  const bool remote = connection.endpoint().starts_with("tcp:");
  const std::chrono::seconds patience = remote ? kRemotePatience : kLocalPatience;
  for (const auto start = std::chrono::steady_clock::now();
       std::chrono::steady_clock::now() < start + patience;) {
    daemon::wait_for_input({daemon::input_of(connection.socket())}, std::chrono::milliseconds(250));
    const std::vector<std::string> frames = daemon::receive_frames(connection.socket());
    if (!frames.empty()) return Json::parse(frames.back());
    connection.check_admitted();
    connection.check_listening();
  }
  fail("no answer from {} in {} s; check {}", connection.endpoint(), patience.count(),
       remote ? "that spotterd runs, that this is its control endpoint, and both keys" : "the daemon's log");
}

}  // namespace

Json call_daemon(const Address& address, Json request,
                 const std::function<void(const std::string&)>& on_progress) {
  zmq::context_t context;
  Connection connection(context, zmq::socket_type::dealer, address);
  request["progress"] = true;
  daemon::send_frames(connection.socket(),
                      {"", request.dump(-1, ' ', false, Json::error_handler_t::replace)});
  for (std::string shown;;) {
    Json answer = next_answer(connection);
    if (answer.value("ok", false)) return std::move(answer["result"]);
    if (!answer.contains("progress")) throw Error(answer.value("error", "the answer is not one of spotterd"));
    const std::string progress = answer["progress"];
    if (std::exchange(shown, progress) != progress && on_progress) on_progress(progress);
  }
}

}  // namespace spotter::clients
