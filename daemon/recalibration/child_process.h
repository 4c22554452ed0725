#pragma once

#include <functional>
#include <stop_token>

#include "common/json/json_file.h"

// Work in a second process of this program, so that a crash or a lack of memory there ends only that process.
namespace spotter::daemon {

using Tell = std::function<void(const Json& news)>;

// In the daemon: starts the child with `task`, passes on what it tells, and gives its result. Throws what
// the child threw, or how it ended. Stopping kills it, and so does the end of the calling thread.
Json run_child(const Json& task, const Tell& on_news, const std::stop_token& stop);

// In main(): whether this process is such a child.
bool is_child(int argc, const char* const* argv);
// In the child: does the work at low priority, and gives the exit status.
int serve_as_child(const std::function<Json(const Json& task, const Tell& tell)>& work);

}  // namespace spotter::daemon
