#pragma once

#include <initializer_list>
#include <string>
#include <string_view>
#include <vector>
#include <zmq.hpp>

// Whole ZeroMQ messages, without waiting and without being cut short by a signal.
namespace spotter::daemon {

// False if the socket has no room.
bool send_frames(zmq::socket_t& socket, std::initializer_list<std::string_view> frames);

// Empty if no message is waiting.
std::vector<std::string> receive_frames(zmq::socket_t& socket);

// Waits until one of the items is readable, a signal arrives or the time has passed.
void wait_for_input(std::vector<zmq::pollitem_t> items, std::chrono::milliseconds most);
zmq::pollitem_t input_of(zmq::socket_t& socket);

// The options that every socket here has: it never delays an exit for long, and notices a vanished peer.
zmq::socket_t make_socket(zmq::context_t& context, zmq::socket_type type);

}  // namespace spotter::daemon
