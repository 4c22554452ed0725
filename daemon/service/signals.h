#pragma once

// The process's signals. They are caught and not blocked, so that child processes start with the defaults.
namespace spotter::daemon {

// After SIGTERM or SIGINT the process ends within two seconds, whatever its threads are doing. Files are
// replaced atomically, so that leaves none half written.
void catch_signals();
// Once the orderly stop is complete.
void cancel_exit_deadline();

bool stop_requested();
// Whether SIGHUP has come since the last call.
bool take_reload_request();

}  // namespace spotter::daemon
