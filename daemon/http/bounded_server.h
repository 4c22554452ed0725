#pragma once

#include <httplib.h>

namespace spotter::daemon {

// Answers one request a connection, and reads only so much of it. httplib alone would hold a header of
// any length in memory, before the token is looked at.
class BoundedServer : public httplib::Server {
 public:
  explicit BoundedServer(size_t most_bytes) : most_bytes_(most_bytes) {}

 private:
  class BoundedStream final : public httplib::Stream {
   public:
    BoundedStream(httplib::Stream& inner, size_t most_bytes) : inner_(inner), left_(most_bytes) {}

    ssize_t read(char* bytes, size_t size) override {
      const ssize_t count = left_ > 0 ? inner_.read(bytes, std::min(size, left_)) : -1;
      if (count > 0) left_ -= count;
      return count;
    }
    ssize_t write(const char* bytes, size_t size) override { return inner_.write(bytes, size); }
    bool is_readable() const override { return inner_.is_readable(); }
    bool is_writable() const override { return inner_.is_writable(); }
    void get_remote_ip_and_port(std::string& ip, int& port) const override {
      inner_.get_remote_ip_and_port(ip, port);
    }
    void get_local_ip_and_port(std::string& ip, int& port) const override {
      inner_.get_local_ip_and_port(ip, port);
    }
    socket_t socket() const override { return inner_.socket(); }

   private:
    httplib::Stream& inner_;
    size_t left_;
  };

  // Later releases of httplib want the two ends' addresses, which no route reads.
  bool answer(auto& stream) {
    bool closed = false;
    if constexpr (requires { this->process_request(stream, true, closed, nullptr); }) {
      return this->process_request(stream, true, closed, nullptr);
    } else {
      return this->process_request(stream, "", 0, "", 0, true, closed, nullptr);
    }
  }

  bool process_and_close_socket(socket_t socket) override {
    const bool answered = httplib::detail::process_client_socket(
        socket, read_timeout_sec_, read_timeout_usec_, write_timeout_sec_, write_timeout_usec_,
        [this](httplib::Stream& stream) {
          BoundedStream bounded(stream, most_bytes_);
          return answer(bounded);
        });
    ::shutdown(socket, SHUT_RDWR);
    ::close(socket);
    return answered;
  }

  size_t most_bytes_;
};

}  // namespace spotter::daemon
