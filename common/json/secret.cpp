#include "common/json/secret.h"

#include <cstdlib>

#include "common/error.h"
#include "common/files.h"

namespace spotter {
namespace {

constexpr std::uint64_t kMaxSecretBytes = 4096;

std::filesystem::path credential_file(const ValueReader& value) {
  const std::string name = value.text();
  if (name.find('/') != std::string::npos) value.refuse("a credential's name has no \"/\"");
  const char* folder = std::getenv("CREDENTIALS_DIRECTORY");
  if (folder == nullptr) {
    value.refuse(fmt::format("systemd passed no credentials; add LoadCredential={}:FILE to the unit", name));
  }
  return std::filesystem::path(folder) / name;
}

}  // namespace

std::string read_secret_file(const std::filesystem::path& file) {
  // Editors add a line end, and some a byte order mark. Spaces may belong to the secret.
  std::string secret = read_file(file, kMaxSecretBytes);
  if (secret.starts_with("\xEF\xBB\xBF")) secret.erase(0, 3);
  secret.erase(secret.find_last_not_of("\r\n") + 1);
  if (secret.empty() || secret.find_first_of(std::string_view("\r\n\0", 3)) != std::string::npos) {
    fail("{} must hold the secret alone, as one line of UTF-8", file.string());
  }
  return secret;
}

std::string read_secret(ObjectReader& object, const std::string& key) {
  const auto literal = object.find(key);
  const auto file = object.find(key + "_file");
  const auto credential = object.find(key + "_credential");
  if (literal.has_value() + file.has_value() + credential.has_value() > 1) {
    object.self().refuse(fmt::format("give only one of {0}, {0}_file and {0}_credential", key));
  }
  if (file || credential) {
    const auto path = file ? file->file() : credential_file(*credential);
    return in_context((file ? file : credential)->place(), [&] { return read_secret_file(path); });
  }
  if (literal && !literal->is_text()) literal->refuse("expected text in quotes");
  return literal ? literal->text() : "";
}

}  // namespace spotter
