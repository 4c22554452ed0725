#include "daemon/endpoint/keys.h"

#include <zmq.h>

#include <array>

#include "common/error.h"
#include "common/json/secret.h"

namespace spotter::daemon {
namespace {

constexpr size_t kKeyLength = 40;
using KeyText = std::array<char, kKeyLength + 1>;

std::string read_key_file(const std::filesystem::path& file) {
  std::string key = read_secret_file(file);
  return in_context(file.string(), [&] { return checked_key(std::move(key)); });
}

std::vector<std::string> read_key_list(const ValueReader& list, const std::filesystem::path& folder) {
  std::vector<std::string> keys;
  for (const ValueReader& item : list.list()) {
    const std::string text = item.text();
    keys.push_back(in_context(item.place(), [&] { return read_public_key(text, folder); }));
  }
  return keys;
}

}  // namespace

std::string checked_key(std::string key) {
  std::array<std::uint8_t, 32> bytes{};
  if (key.size() != kKeyLength || zmq_z85_decode(bytes.data(), key.c_str()) == nullptr) {
    fail("not a CURVE key, which is {} characters of Z85; `spotter keygen` makes one", kKeyLength);
  }
  return key;
}

KeyPair key_pair_of(const std::string& secret_key) {
  KeyText public_key{};
  if (zmq_curve_public(public_key.data(), checked_key(secret_key).c_str()) != 0)
    fail("this libzmq lacks CURVE");
  return {public_key.data(), secret_key};
}

KeyPair new_key_pair() {
  KeyText public_key{};
  KeyText secret_key{};
  if (zmq_curve_keypair(public_key.data(), secret_key.data()) != 0) fail("this libzmq lacks CURVE");
  return {public_key.data(), secret_key.data()};
}

KeyPair read_key_pair(const std::filesystem::path& secret_key_file) {
  if (secret_key_file.extension() == ".pub") {
    fail("{} is a public key; give the secret one, whose name ends in .key", secret_key_file.string());
  }
  return key_pair_of(read_key_file(secret_key_file));
}

std::string read_public_key(const std::string& text, const std::filesystem::path& folder) {
  return text.ends_with(".pub") ? read_key_file(folder / text) : checked_key(text);
}

std::optional<CurveOptions> read_curve_options(ObjectReader& root, const std::filesystem::path& folder) {
  std::optional<CurveOptions> options;
  root.object("curve", [&](ObjectReader& curve) {
    const std::string secret = read_secret(curve, "secret_key");
    if (secret.empty()) curve.require("secret_key_file", "make one with `spotter keygen`");
    options.emplace().own = in_context("curve.secret_key", [&] { return key_pair_of(secret); });
    options->allowed_keys =
        read_key_list(curve.require("allowed_keys", "list the clients' public keys"), folder);
    if (const auto list = curve.find("control_keys")) options->control_keys = read_key_list(*list, folder);
  });
  return options;
}

}  // namespace spotter::daemon
