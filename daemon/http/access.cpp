#include "daemon/http/access.h"

#include <httplib.h>

#include "daemon/endpoint/endpoint.h"

namespace spotter::daemon {
namespace {

// The time taken does not tell how much of a guess was right.
bool equal_in_constant_time(const std::string& guess, const std::string& secret) {
  volatile size_t difference = guess.size() ^ secret.size();
  for (size_t i = 0; i < guess.size(); ++i) difference = difference | (guess[i] ^ secret[i % secret.size()]);
  return difference == 0;
}

}  // namespace

bool presents_token(const std::string& authorization, const std::string& token) {
  return equal_in_constant_time(authorization, "Bearer " + token) ||
         equal_in_constant_time(authorization,
                                httplib::make_basic_authentication_header("spotter", token).second);
}

bool names_loopback(const std::string& host) {
  const std::string name =
      host.starts_with('[') ? host.substr(1, host.find(']') - 1) : host.substr(0, host.find(':'));
  return name == "localhost" || HostPort{name}.loopback();
}

}  // namespace spotter::daemon
