#include "daemon/sockets/control_socket.h"

#include "daemon/endpoint/frames.h"

namespace spotter::daemon {
namespace {

// ZeroMQ disconnects a client that sends more.
constexpr std::int64_t kMaxRequestBytes = 64 << 10;
constexpr int kQueuedForEachClient = 16;
constexpr size_t kMaxPendingCalls = 256;
constexpr int kAnswerLingerMs = 100;
// Progress is repeated even if unchanged, so that each side notices when the other has gone.
constexpr std::chrono::milliseconds kProgressInterval{500};

zmq::socket_t make_router(zmq::context_t& context) {
  zmq::socket_t socket = make_socket(context, zmq::socket_type::router);
  socket.set(zmq::sockopt::maxmsgsize, kMaxRequestBytes);
  socket.set(zmq::sockopt::rcvhwm, kQueuedForEachClient);
  socket.set(zmq::sockopt::sndhwm, kQueuedForEachClient);
  socket.set(zmq::sockopt::router_mandatory, true);
  socket.set(zmq::sockopt::linger, kAnswerLingerMs);
  return socket;
}

}  // namespace

ControlSocket::ControlSocket(zmq::context_t& context, const Config& config)
    : socket_(make_router(context)),
      listener_(socket_, config.places.control, config.curve, kControlDomain) {}

ControlSocket::~ControlSocket() {
  for (Pending& pending : pending_) {
    pending.call->refuse("spotterd is stopping");
    attend(pending);
  }
}

void ControlSocket::serve(const Commands& commands) {
  take_request(commands);
  pending_.remove_if([this](Pending& pending) { return attend(pending); });
}

void ControlSocket::take_request(const Commands& commands) {
  // The client's identity, the empty frame that REQ adds, and the request.
  const std::vector<std::string> frames = receive_frames(socket_);
  if (frames.size() != 3 || !frames[1].empty()) return;
  Pending& pending = pending_.emplace_back(Pending{frames[0], std::make_shared<Call>()});
  if (pending_.size() > kMaxPendingCalls) return pending.call->refuse("too many commands are waiting");
  pending.wants_progress = commands.dispatch(frames[2], pending.call);
}

// Returns whether the call is over.
bool ControlSocket::attend(Pending& pending) {
  if (pending.call.use_count() == 1) pending.call->refuse("the command was interrupted; try again");
  if (const auto answer = pending.call->answer()) {
    send(pending.client, *answer);
    return true;
  }
  const auto now = std::chrono::steady_clock::now();
  if (!pending.wants_progress || now < pending.next_progress) return false;
  pending.next_progress = now + kProgressInterval;
  if (send(pending.client, pending.call->progress_message())) return false;
  pending.call->abandon();
  return true;
}

// False if the client has gone.
bool ControlSocket::send(const std::string& client, const std::string& text) {
  try {
    send_frames(socket_, {client, "", text});
    return true;
  } catch (const zmq::error_t&) {
    return false;
  }
}

}  // namespace spotter::daemon
