#include "common/files.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <random>
#include <system_error>

#include "common/error.h"

namespace spotter {
namespace {

[[noreturn]] void fail_on_file(std::string_view action, const std::filesystem::path& path) {
  fail("cannot {} {}: {}", action, path.string(), std::generic_category().message(errno));
}

class Descriptor {
 public:
  Descriptor(const std::filesystem::path& path, int flags)
      : value_(::open(path.c_str(), flags | O_CLOEXEC, 0666)) {}
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;
  ~Descriptor() {
    if (value_ >= 0) ::close(value_);
  }
  int get() const { return value_; }

 private:
  int value_;
};

bool write_durably(int descriptor, std::string_view content) {
  while (!content.empty()) {
    const ssize_t written = ::write(descriptor, content.data(), content.size());
    if (written < 0 && errno != EINTR) return false;
    if (written > 0) content.remove_prefix(written);
  }
  return ::fsync(descriptor) == 0;
}

}  // namespace

std::string read_file(const std::filesystem::path& path, std::uint64_t max_bytes) {
  // Without O_NONBLOCK, opening a FIFO would wait for a writer.
  const Descriptor file(path, O_RDONLY | O_NONBLOCK);
  struct stat status {};
  if (file.get() < 0 || ::fstat(file.get(), &status) != 0) fail_on_file("read", path);
  if (!S_ISREG(status.st_mode)) fail("cannot read {}: it is not a regular file", path.string());
  if (static_cast<std::uint64_t>(status.st_size) > max_bytes) {
    fail("{} has {} bytes, over the limit of {}", path.string(), status.st_size, max_bytes);
  }
  std::string content(status.st_size, '\0');
  for (size_t done = 0; done < content.size();) {
    const ssize_t count = ::read(file.get(), content.data() + done, content.size() - done);
    if (count < 0 && errno != EINTR) fail_on_file("read", path);
    if (count == 0) content.resize(done);
    if (count > 0) done += count;
  }
  return content;
}

void write_file_atomically(const std::filesystem::path& path, std::string_view content) {
  const auto folder = std::filesystem::absolute(path).parent_path();
  const auto draft = folder / fmt::format(".{:08x}.draft", std::random_device()());
  const Descriptor file(draft, O_WRONLY | O_CREAT | O_EXCL);
  if (file.get() < 0) fail_on_file("write", path);
  if (!write_durably(file.get(), content) || ::rename(draft.c_str(), path.c_str()) != 0) {
    const int cause = errno;
    ::unlink(draft.c_str());
    errno = cause;
    fail_on_file("write", path);
  }
  ::fsync(Descriptor(folder, O_RDONLY | O_DIRECTORY).get());
}

}  // namespace spotter
