#include "daemon/service/mailbox.h"

#include <sys/eventfd.h>

#include "common/error.h"

namespace spotter::daemon {

Mailbox::Mailbox() : bell_(::eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)) {
  if (bell_.get() < 0) fail("cannot create an eventfd: {}", system_message());
}

void Mailbox::post(Task task) {
  const std::lock_guard lock(mutex_);
  if (closed_) return;
  tasks_.push_back(std::move(task));
  ::eventfd_write(bell_.get(), 1);
}

std::vector<Mailbox::Task> Mailbox::take() {
  const std::lock_guard lock(mutex_);
  eventfd_t rings = 0;
  if (!tasks_.empty()) ::eventfd_read(bell_.get(), &rings);
  return std::exchange(tasks_, {});
}

void Mailbox::close() {
  std::vector<Task> dropped;
  const std::lock_guard lock(mutex_);
  closed_ = true;
  dropped.swap(tasks_);
}

}  // namespace spotter::daemon
