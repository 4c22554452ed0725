#include "clients/cpp/connection.h"

#include <grp.h>
#include <sys/stat.h>

#include <atomic>
#include <cstring>

#include "common/descriptor.h"
#include "common/error.h"
#include "daemon/endpoint/endpoint.h"
#include "daemon/endpoint/frames.h"
#include "daemon/endpoint/keys.h"

namespace spotter::clients {
namespace {

// The group of the socket, or of the folder that keeps this user from it.
std::string guarding_group(std::filesystem::path path) {
  struct stat status {};
  while (::stat(path.c_str(), &status) != 0 && path.has_relative_path()) path = path.parent_path();
  const group* entry = ::getgrgid(status.st_gid);
  return entry != nullptr ? entry->gr_name : std::to_string(status.st_gid);
}

void present_keys(zmq::socket_t& socket, const Address& address) {
  if (address.server_key.empty() != address.secret_key.empty()) {
    fail("an encrypted connection needs both the daemon's public key and this client's secret key");
  }
  if (address.server_key.empty()) return;
  socket.set(zmq::sockopt::curve_serverkey, daemon::checked_key(address.server_key));
  socket.set(zmq::sockopt::curve_publickey, daemon::key_pair_of(address.secret_key).public_key);
  socket.set(zmq::sockopt::curve_secretkey, address.secret_key);
}

}  // namespace

Connection::Connection(zmq::context_t& context, zmq::socket_type type, const Address& address)
    : socket_(daemon::make_socket(context, type)),
      monitor_(daemon::make_socket(context, zmq::socket_type::pair)) {
  const daemon::Endpoint endpoint = daemon::parse_endpoint(address.endpoint, std::filesystem::current_path());
  file_ = endpoint.file;
  endpoint_ = endpoint.address();
  if (endpoint.is_tcp()) present_keys(socket_, address);
  socket_.set(zmq::sockopt::ipv6, endpoint.tcp.is_ipv6());

  static std::atomic<int> monitors{0};
  const std::string events = fmt::format("inproc://spotter-monitor-{}", monitors++);
  zmq_socket_monitor(socket_.handle(), events.c_str(),
                     ZMQ_EVENT_HANDSHAKE_FAILED_AUTH | ZMQ_EVENT_HANDSHAKE_FAILED_PROTOCOL);
  monitor_.connect(events);
  if (zmq_connect(socket_.handle(), endpoint_.c_str()) != 0) {
    fail("cannot connect to {}: {}", endpoint_, zmq_strerror(errno));
  }
}

// ZeroMQ's thread would wait for ever to report to a monitor that has gone.
Connection::~Connection() { zmq_socket_monitor(socket_.handle(), nullptr, 0); }

void Connection::check_admitted() {
  if (!file_.empty() && ::eaccess(file_.c_str(), W_OK) != 0 && errno == EACCES) {
    fail("this user may not open {0}; join its group with `sudo usermod -aG {1} $USER` and log in again",
         file_.string(), guarding_group(file_));
  }
  const std::vector<std::string> event = daemon::receive_frames(monitor_);
  if (event.empty()) return;
  std::uint16_t kind = 0;
  std::memcpy(&kind, event[0].data(), sizeof kind);
  if (kind == ZMQ_EVENT_HANDSHAKE_FAILED_AUTH) {
    fail(
        "{} refuses this key; add its .pub file to the daemon's curve.allowed_keys, or to curve.control_keys "
        "for "
        "commands, and reload",
        endpoint_);
  }
  fail(
      "the handshake with {} failed; a daemon with \"curve\" needs its own public key and a client's secret "
      "key, "
      "and one without it takes no keys",
      endpoint_);
}

void Connection::check_listening() const {
  if (file_.empty() || daemon::knock(file_) == 0) return;
  fail("no spotterd listens on {}; start it, or name its configuration with --config", file_.string());
}

}  // namespace spotter::clients
