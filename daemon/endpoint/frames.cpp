#include "daemon/endpoint/frames.h"

#include <cerrno>

namespace spotter::daemon {
namespace {

template <typename Call>
bool succeeds(const Call& call) {
  while (call() < 0) {
    if (errno == EAGAIN) return false;
    if (errno != EINTR) throw zmq::error_t();
  }
  return true;
}

}  // namespace

bool send_frames(zmq::socket_t& socket, std::initializer_list<std::string_view> frames) {
  for (const std::string_view& frame : frames) {
    const int flags = ZMQ_DONTWAIT | (&frame + 1 == frames.end() ? 0 : ZMQ_SNDMORE);
    if (!succeeds([&] { return zmq_send(socket.handle(), frame.data(), frame.size(), flags); })) return false;
  }
  return true;
}

std::vector<std::string> receive_frames(zmq::socket_t& socket) {
  std::vector<std::string> frames;
  zmq::message_t frame;
  while (succeeds([&] { return zmq_msg_recv(frame.handle(), socket.handle(), ZMQ_DONTWAIT); })) {
    frames.push_back(frame.to_string());
    if (!frame.more()) break;
  }
  return frames;
}

void wait_for_input(std::vector<zmq::pollitem_t> items, std::chrono::milliseconds most) {
  if (zmq_poll(items.data(), items.size(), std::max<long>(most.count(), 0)) < 0 && errno != EINTR) {
    throw zmq::error_t();
  }
}

zmq::pollitem_t input_of(zmq::socket_t& socket) { return {socket.handle(), -1, ZMQ_POLLIN, 0}; }

zmq::socket_t make_socket(zmq::context_t& context, zmq::socket_type type) {
  zmq::socket_t socket(context, type);
  socket.set(zmq::sockopt::linger, 0);
  socket.set(zmq::sockopt::tcp_keepalive, 1);
  socket.set(zmq::sockopt::tcp_keepalive_idle, 10);
  socket.set(zmq::sockopt::tcp_keepalive_intvl, 5);
  socket.set(zmq::sockopt::tcp_keepalive_cnt, 3);
  return socket;
}

}  // namespace spotter::daemon
