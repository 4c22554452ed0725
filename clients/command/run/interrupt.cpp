#include "clients/command/run/interrupt.h"

#include <semaphore.h>

namespace spotter::clients {
namespace {

sem_t interrupted;

void handle_interrupts(void (*handler)(int)) {
  struct sigaction action {};
  action.sa_handler = handler;
  action.sa_flags = SA_RESETHAND | SA_RESTART;
  ::sigaction(SIGINT, &action, nullptr);
  ::sigaction(SIGTERM, &action, nullptr);
}

}  // namespace

OnInterrupt::OnInterrupt(std::function<void()> action) {
  ::sem_init(&interrupted, 0, 0);
  waiter_ = std::thread([action = std::move(action)] {
    while (::sem_wait(&interrupted) != 0) continue;
    action();
  });
  handle_interrupts([](int) { ::sem_post(&interrupted); });
}

OnInterrupt::~OnInterrupt() {
  handle_interrupts(SIG_DFL);
  ::sem_post(&interrupted);
  waiter_.join();
}

}  // namespace spotter::clients
