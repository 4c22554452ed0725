#pragma once

#include <functional>
#include <string_view>

namespace spotter::daemon {

enum class Severity { debug, info, warning, error };

// Sends spdlog's output to the journal if standard error leads there, and otherwise to standard error.
void set_up_logging();

// In the journal, the stream's name is also the field SPOTTER_STREAM.
void log(Severity severity, std::string_view text, std::string_view stream = {});

// Runs `work`, and logs what it throws.
void log_failure(const std::function<void()>& work);

}  // namespace spotter::daemon
