#include "daemon/sockets/instance_lock.h"

#include <fcntl.h>
#include <sys/file.h>

#include "common/error.h"

namespace spotter::daemon {

Descriptor lock_instance(const std::filesystem::path& lock_file, const std::filesystem::path& guarded) {
  std::error_code error;
  std::filesystem::create_directories(lock_file.parent_path(), error);
  Descriptor lock(::open(lock_file.c_str(), O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0600));
  if (lock.get() < 0) {
    fail("cannot create {}: {}; configure a folder that this user can write to", lock_file.string(),
         error ? error.message() : system_message());
  }
  if (::flock(lock.get(), LOCK_EX | LOCK_NB) != 0) {
    if (errno != EWOULDBLOCK) fail("cannot lock {}: {}", lock_file.string(), system_message());
    fail(
        "another spotterd is using {}; stop it, or give this one a state_dir, publish and control of its own",
        guarded.string());
  }
  return lock;
}

}  // namespace spotter::daemon
