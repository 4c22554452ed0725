#pragma once

#include <string>

namespace spotter::daemon {

// Whether an Authorization header holds the token: as a bearer token, or as the password of the user
// "spotter", which is what a browser can ask a person for.
bool presents_token(const std::string& authorization, const std::string& token);

// Whether a Host header names this machine. A web page can point a name of its own at 127.0.0.1, but its
// requests then carry that name.
bool names_loopback(const std::string& host);

}  // namespace spotter::daemon
