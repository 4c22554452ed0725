#include "daemon/config/config.h"

#include "tests/fuzz/fuzzer.h"

// Reading a configuration opens no source and no socket.
void fuzz(std::string_view input) {
  if (leads_outside(input)) return;
  const auto config = spotter::daemon::read_config(write_input("config.json", input));
  must([&] { check_reloadable(config, config); });
}
