#include "daemon/sockets/listener.h"

#include <algorithm>
#include <array>

#include "common/error.h"
#include "daemon/endpoint/frames.h"
#include "daemon/log/log.h"
#include "daemon/sockets/instance_lock.h"

namespace spotter::daemon {
namespace {

namespace fs = std::filesystem;

constexpr std::chrono::seconds kRefusalLogInterval{5};

// ZeroMQ would unlink whatever has the name.
void check_vacant(const fs::path& file) {
  const fs::file_status status = fs::symlink_status(file);
  if (fs::exists(status) && !fs::is_socket(status)) {
    fail("{} exists and is not a socket; choose another endpoint", file.string());
  }
  if (knock(file) == 0) fail("another program listens on {}; choose another endpoint", file.string());
}

bool admits(const CurveOptions& curve, const std::string& domain, const std::string& key) {
  const auto lists = [&](const auto& keys) { return std::ranges::find(keys, key) != keys.end(); };
  return key == curve.own.public_key || lists(curve.control_keys) ||
         (domain == kLabelsDomain && lists(curve.allowed_keys));
}

std::string key_text(const std::string& bytes) {
  std::array<char, 41> text{};
  if (bytes.size() == 32)
    zmq_z85_encode(text.data(), reinterpret_cast<const std::uint8_t*>(bytes.data()), 32);
  return text.data();
}

}  // namespace

Listener::Listener(zmq::socket_t& socket, const Endpoint& endpoint, const std::optional<CurveOptions>& curve,
                   const char* domain)
    : file_(endpoint.file) {
  if (!endpoint.is_tcp()) {
    lock_ = lock_instance(file_.string() + ".lock", file_);
    check_vacant(file_);
  } else if (curve) {
    socket.set(zmq::sockopt::curve_server, true);
    socket.set(zmq::sockopt::curve_secretkey, curve->own.secret_key);
    socket.set(zmq::sockopt::zap_domain, domain);
  }
  socket.set(zmq::sockopt::ipv6, endpoint.tcp.is_ipv6());
  if (zmq_bind(socket.handle(), endpoint.address().c_str()) != 0) {
    fail("cannot listen on {}: {}; choose another endpoint", endpoint.address(), zmq_strerror(errno));
  }
  if (!endpoint.is_tcp()) fs::permissions(file_, static_cast<fs::perms>(0660));
}

Listener::~Listener() {
  if (lock_.get() >= 0) ::unlink(file_.c_str());
}

Gatekeeper::Gatekeeper(zmq::context_t& context) : socket_(make_socket(context, zmq::socket_type::rep)) {
  socket_.bind("inproc://zeromq.zap.01");
}

void Gatekeeper::answer_waiting(const std::optional<CurveOptions>& curve) {
  enum Field { version, request_id, domain, address, identity, mechanism, credential };
  std::vector<std::string> request = receive_frames(socket_);
  if (request.empty()) return;
  request.resize(credential + 1);
  const std::string key = key_text(request[credential]);
  const bool admitted = curve && request[mechanism] == "CURVE" && admits(*curve, request[domain], key);
  if (const auto now = std::chrono::steady_clock::now(); !admitted && now >= quiet_until_) {
    quiet_until_ = now + kRefusalLogInterval;
    log(Severity::warning,
        fmt::format("refused {} from {}: its key {} is not in curve.{}", request[domain], request[address],
                    key, request[domain] == kLabelsDomain ? "allowed_keys" : "control_keys"));
  }
  send_frames(socket_, {request[version], request[request_id], admitted ? "200" : "400", "", "", ""});
}

}  // namespace spotter::daemon
