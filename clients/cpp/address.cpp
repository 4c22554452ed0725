#include <unistd.h>

#include <nlohmann/json.hpp>

#include "clients/cpp/connection.h"
#include "common/error.h"
#include "daemon/endpoint/endpoint.h"
#include "daemon/endpoint/keys.h"

namespace spotter::clients {
namespace {

// Reads only `keys`. The others may name secrets that this user cannot read, or hold a mistake that the
// running daemon has rejected.
void read_some_keys(const std::filesystem::path& file, std::initializer_list<const char*> keys,
                    const std::function<void(ObjectReader&)>& read) {
  const Json document = read_json_file(file);
  Json part = document.is_object() ? Json::object() : document;
  for (const char* key : keys) {
    if (document.contains(key)) part[key] = document[key];
  }
  in_context(file.string(),
             [&] { ValueReader(part, std::filesystem::absolute(file).parent_path()).object(read); });
}

Address find_address(const std::filesystem::path& given, bool control) {
  const std::filesystem::path file = given.empty() ? daemon::kInstalledConfig : given;
  daemon::Places places = daemon::default_places(file);
  if (!given.empty() || ::access(file.c_str(), R_OK) == 0) {
    read_some_keys(file, {"publish", "control"},
                   [&](ObjectReader& root) { places = daemon::read_places(root, file); });
  }
  daemon::Endpoint endpoint = control ? places.control : places.publish.front();
  if (!endpoint.is_tcp()) return {endpoint.address()};
  if (endpoint.tcp.host == "0.0.0.0") endpoint.tcp.host = "127.0.0.1";
  if (endpoint.tcp.host == "::") endpoint.tcp.host = "::1";
  daemon::KeyPair own;
  read_some_keys(file, {"curve"}, [&](ObjectReader& root) {
    if (const auto curve = daemon::read_curve_options(root, root.self().folder())) own = curve->own;
  });
  return {endpoint.address(), own.public_key, own.secret_key};
}

}  // namespace

Address publisher_address(const std::filesystem::path& config_file) {
  return find_address(config_file, false);
}
Address control_address(const std::filesystem::path& config_file) { return find_address(config_file, true); }

}  // namespace spotter::clients
