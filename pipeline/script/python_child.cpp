#include "pipeline/script/python_child.h"

#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <array>
#include <csignal>
#include <cstring>
#include <sstream>
#include <thread>

#include "common/error.h"
#include "host_source.h"

namespace spotter::pipeline {
namespace {

using std::chrono::milliseconds;

constexpr int kChildSocket = 3;
constexpr int kChildTrace = 4;
constexpr std::uint32_t kLongestReply = 16 << 20;
constexpr size_t kPacketHeaderBytes = 1 + sizeof(std::uint32_t);

// Clear of the numbers that the child's descriptors take.
Descriptor moved_up(const Descriptor& descriptor) {
  Descriptor moved(::fcntl(descriptor.get(), F_DUPFD_CLOEXEC, kChildTrace + 1));
  if (moved.get() < 0) fail("Python cannot be started: {}", system_message());
  return moved;
}

pid_t spawn_host(const std::filesystem::path& script, int socket, int trace) {
  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  // What a script prints must not get between the messages.
  posix_spawn_file_actions_adddup2(&files, STDERR_FILENO, STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&files, socket, kChildSocket);
  posix_spawn_file_actions_adddup2(&files, trace, kChildTrace);
  posix_spawn_file_actions_addclosefrom_np(&files, kChildTrace + 1);

  // In a session of its own, Ctrl-C does not reach it, and its children end with it.
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);
  sigset_t signals;
  sigemptyset(&signals);
  posix_spawnattr_setsigmask(&attributes, &signals);
  sigfillset(&signals);
  posix_spawnattr_setsigdefault(&attributes, &signals);

  const char* named = std::getenv("SPOTTER_PYTHON");
  const char* python = named && *named ? named : "python3";
  // Python would look for modules in the current folder first. The text is short, for `ps`.
  const char* start =
      "import sys; sys.path = list(filter(None, sys.path)); exec(open(4, closefd=False).read())";
  const std::array<const char*, 7> arguments{python, "-B", "-u", "-c", start, script.c_str(), nullptr};
  pid_t pid = 0;
  const int error =
      ::posix_spawnp(&pid, python, &files, &attributes, const_cast<char* const*>(arguments.data()), environ);
  posix_spawn_file_actions_destroy(&files);
  posix_spawnattr_destroy(&attributes);
  if (error != 0) {
    fail("{} cannot be started: {}. Install the package python3, or name an interpreter in SPOTTER_PYTHON",
         python, system_message(error));
  }
  return pid;
}

// The child reads the host's source from the file, and its traceback follows that.
std::string written_after_source(const Descriptor& file) {
  std::string text(8000, '\0');
  const auto start = static_cast<off_t>(std::strlen(kScriptHostSource));
  text.resize(std::max<ssize_t>(::pread(file.get(), text.data(), text.size(), start), 0));
  std::string shown;
  std::istringstream lines(text);
  for (std::string line; std::getline(lines, line);) {
    if (!line.empty() && !line.starts_with("  File \"<") && !line.starts_with("Extension"))
      shown += '\n' + line;
  }
  return shown;
}

}  // namespace

PythonChild::PythonChild(const std::filesystem::path& script) {
  trace_ = moved_up(Descriptor(::memfd_create("spotter-script", MFD_CLOEXEC)));
  const std::string_view source = kScriptHostSource;
  std::array<int, 2> ends{};
  if (::pwrite(trace_.get(), source.data(), source.size(), 0) != std::ssize(source) ||
      ::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) {
    fail("Python cannot be started: {}", system_message());
  }
  socket_ = Descriptor(ends[0]);
  pid_ = spawn_host(script, moved_up(Descriptor(ends[1])).get(), trace_.get());
}

PythonChild::~PythonChild() {
  if (pid_ == 0) return;
  socket_ = Descriptor();
  wait_for_exit(milliseconds(500));
  reap();
}

bool PythonChild::transfer(char* data, size_t size, bool sending, Deadline deadline) {
  while (size > 0) {
    const ssize_t done = sending ? ::send(socket_.get(), data, size, MSG_DONTWAIT | MSG_NOSIGNAL)
                                 : ::recv(socket_.get(), data, size, MSG_DONTWAIT);
    if (done > 0) {
      data += done;
      size -= done;
      continue;
    }
    if (done == 0 || (errno != EAGAIN && errno != EINTR)) return false;
    const auto left = std::chrono::ceil<milliseconds>(deadline - std::chrono::steady_clock::now());
    timed_out_ = left.count() <= 0;
    if (timed_out_) return false;
    pollfd ready{socket_.get(), static_cast<short>(sending ? POLLOUT : POLLIN), 0};
    ::poll(&ready, 1, static_cast<int>(left.count()));
  }
  return true;
}

bool PythonChild::send(char kind, std::string_view body, Deadline deadline) {
  const auto length = static_cast<std::uint32_t>(body.size());
  // In one piece, so that the child wakes once.
  packet_.assign(1, kind).append(reinterpret_cast<const char*>(&length), sizeof length).append(body);
  return transfer(packet_.data(), packet_.size(), true, deadline);
}

std::optional<char> PythonChild::receive(std::string& body, Deadline deadline) {
  std::array<char, kPacketHeaderBytes> header{};
  if (!transfer(header.data(), header.size(), false, deadline)) return std::nullopt;
  std::uint32_t length = 0;
  std::memcpy(&length, &header[1], sizeof length);
  if (length > kLongestReply) return std::nullopt;
  body.resize(length);
  if (!transfer(body.data(), length, false, deadline)) return std::nullopt;
  return header[0];
}

// Leaves the child unreaped, so that its group's number cannot pass to another process.
bool PythonChild::wait_for_exit(milliseconds patience) const {
  for (const Deadline deadline = std::chrono::steady_clock::now() + patience;;) {
    siginfo_t info{};
    if (::waitid(P_PID, pid_, &info, WEXITED | WNOHANG | WNOWAIT) != 0 || info.si_pid != 0) return true;
    if (std::chrono::steady_clock::now() >= deadline) return false;
    std::this_thread::sleep_for(milliseconds(2));
  }
}

int PythonChild::reap() {
  ::killpg(pid_, SIGKILL);
  int status = 0;
  while (::waitpid(pid_, &status, 0) < 0 && errno == EINTR) continue;
  pid_ = 0;
  return status;
}

PythonChild::LastWords PythonChild::end() {
  if (timed_out_) ::kill(pid_, SIGUSR1);  // it writes where it is, and dies
  const bool exited = wait_for_exit(milliseconds(1000));
  const int status = reap();
  LastWords words{.traceback = written_after_source(trace_)};
  if (timed_out_) return words;
  words.ending = !exited               ? "gave an answer that cannot be read"
                 : WIFSIGNALED(status) ? fmt::format("died of a signal: {}", ::strsignal(WTERMSIG(status)))
                                       : fmt::format("exited with status {}", WEXITSTATUS(status));
  return words;
}

}  // namespace spotter::pipeline
