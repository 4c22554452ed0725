#include "daemon/recalibration/child_process.h"

#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include <array>
#include <csignal>
#include <cstring>
#include <fstream>
#include <iostream>
#include <nlohmann/json.hpp>

#include "common/descriptor.h"
#include "common/error.h"

namespace spotter::daemon {
namespace {

constexpr std::string_view kChildArgument = "--recalibration-process";
// Under full load the child gets a tenth of a busy worker's time. At 19 it would hardly finish.
constexpr int kChildNiceness = 10;

std::string one_line(const Json& value) {
  return value.dump(-1, ' ', false, Json::error_handler_t::replace) + '\n';
}

Descriptor in_memory(const std::string& content) {
  Descriptor file(::memfd_create("task", MFD_CLOEXEC));
  if (file.get() < 0 || ::pwrite(file.get(), content.data(), content.size(), 0) != std::ssize(content)) {
    fail("cannot start the recalibration process: {}", system_message());
  }
  return file;
}

// Killed and reaped when it goes out of scope.
class Child {
 public:
  // /proc/self/exe is this very program, even if a newer one has been installed over it.
  Child(int input, int output) {
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, input, STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
    posix_spawn_file_actions_addclosefrom_np(&actions, STDERR_FILENO + 1);
    std::string name = "spotterd";
    std::string argument(kChildArgument);
    const std::array<char*, 3> arguments{name.data(), argument.data(), nullptr};
    const int error = ::posix_spawn(&pid_, "/proc/self/exe", &actions, nullptr, arguments.data(), environ);
    posix_spawn_file_actions_destroy(&actions);
    if (error != 0) fail("cannot start the recalibration process: {}", system_message(error));
  }
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;
  ~Child() {
    if (pid_ == 0) return;
    ::kill(pid_, SIGKILL);
    wait();
  }

  int wait() {
    int status = 0;
    while (::waitpid(pid_, &status, 0) < 0 && errno == EINTR) {
    }
    pid_ = 0;
    return status;
  }

 private:
  pid_t pid_ = 0;
};

// Empty at the end of the output.
std::string read_line(int pipe, std::string& pending, const std::stop_token& stop) {
  while (pending.find('\n') == std::string::npos) {
    if (stop.stop_requested()) fail("it was cancelled");
    pollfd readable{pipe, POLLIN};
    if (::poll(&readable, 1, 50) <= 0) continue;
    std::array<char, 1 << 14> bytes{};
    const ssize_t count = ::read(pipe, bytes.data(), bytes.size());
    if (count <= 0) return {};
    pending.append(bytes.data(), count);
  }
  std::string line = pending.substr(0, pending.find('\n') + 1);
  pending.erase(0, line.size());
  return line;
}

void step_back() {
  ::prctl(PR_SET_PDEATHSIG, SIGKILL);
  ::prctl(PR_SET_NAME, "spotter-recal");
  ::setpriority(PRIO_PROCESS, 0, ::getpriority(PRIO_PROCESS, 0) + kChildNiceness);
  std::ofstream("/proc/self/oom_score_adj") << 1000;
  std::signal(SIGXFSZ, SIG_IGN);  // a limit on file sizes then shows as an error of the write
}

}  // namespace

Json run_child(const Json& task, const Tell& on_news, const std::stop_token& stop) {
  std::array<int, 2> ends{};
  if (::pipe2(ends.data(), O_CLOEXEC) != 0)
    fail("cannot start the recalibration process: {}", system_message());
  const Descriptor output(ends[0]);
  Descriptor childs_end(ends[1]);
  Child child(in_memory(one_line({{"parent", ::getpid()}, {"task", task}})).get(), childs_end.get());
  childs_end = Descriptor();
  std::string pending;
  for (std::string line; !(line = read_line(output.get(), pending, stop)).empty();) {
    const Json message = Json::parse(line);
    if (message.contains("result")) return message["result"];
    if (message.contains("error")) fail("{}", message["error"].get<std::string>());
    on_news(message.at("news"));
  }
  const int status = child.wait();
  if (!WIFSIGNALED(status)) fail("the recalibration process ended with status {}", WEXITSTATUS(status));
  fail("the recalibration process was ended by SIG{}{}", ::sigabbrev_np(WTERMSIG(status)),
       WTERMSIG(status) == SIGKILL ? ", as happens when memory runs out" : "");
}

bool is_child(int argc, const char* const* argv) { return argc == 2 && argv[1] == kChildArgument; }

int serve_as_child(const std::function<Json(const Json&, const Tell&)>& work) {
  step_back();
  const auto send = [](const char* kind, const Json& value) {
    std::cout << one_line({{kind, value}}) << std::flush;
  };
  try {
    const Json order = Json::parse(std::cin);
    // The daemon may have died before this process asked to die with it.
    if (order.at("parent") != ::getppid()) return 1;
    send("result", work(order.at("task"), [&](const Json& news) { send("news", news); }));
    return 0;
  } catch (const std::exception& error) {
    send("error", error.what());
    return 1;
  }
}

}  // namespace spotter::daemon
