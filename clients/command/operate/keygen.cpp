#include <sys/stat.h>

#include <nlohmann/json.hpp>

#include "clients/command/operate/commands.h"
#include "clients/command/output/output.h"
#include "common/files.h"
#include "daemon/endpoint/keys.h"

namespace spotter::clients {
namespace {

class KeygenCommand final : public Command {
 public:
  void declare(Options& options) override {
    options.add("NAME", name_, "Write the secret key to NAME.key, and the public one to NAME.pub");
    options.add_json(json_);
  }

  ExitStatus run() override {
    const std::string stem = name_.ends_with(".key") ? name_.substr(0, name_.size() - 4) : name_;
    const std::string secret_file = stem + ".key";
    const std::string public_file = stem + ".pub";
    for (const std::string& file : {secret_file, public_file}) {
      if (std::filesystem::exists(file)) fail("{} exists; choose another name, or remove it first", file);
    }
    const daemon::KeyPair pair = daemon::new_key_pair();
    const mode_t usual = ::umask(S_IRWXG | S_IRWXO);
    write_file_atomically(secret_file, pair.secret_key + '\n');
    ::umask(usual);
    write_file_atomically(public_file, pair.public_key + '\n');
    if (json_) {
      print_json({{"public_key", pair.public_key},
                  {"public_key_file", public_file},
                  {"secret_key_file", secret_file}});
    } else {
      fmt::print("{} is secret: it stays on this machine.\n{} is public: give it to the other side.\n",
                 secret_file, public_file);
    }
    return ExitStatus::done;
  }

 private:
  std::string name_ = "spotter";
  bool json_ = false;
};

}  // namespace

std::unique_ptr<Command> make_keygen() { return std::make_unique<KeygenCommand>(); }

}  // namespace spotter::clients
