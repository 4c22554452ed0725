#include <unistd.h>

#include <algorithm>

#include "calibration/images/image.h"
#include "clients/command/versions/commands.h"
#include "clients/command/versions/model_command.h"
#include "common/files.h"

namespace spotter::clients {
namespace {

namespace fs = std::filesystem;

void require_vacant(const fs::path& folder) {
  if (fs::exists(folder) && !(fs::is_directory(folder) && fs::is_empty(folder))) {
    fail("{} exists already. Choose another folder with --out", folder.string());
  }
}

// The folder appears whole, or not at all.
void write_folder(const fs::path& folder, const Json& files) {
  const fs::path draft = folder.parent_path() / fmt::format(".spotter-export-{}", ::getpid());
  try {
    fs::create_directories(draft);
    for (const auto& file : files.items()) {
      if (file.key().find('/') != std::string::npos)
        fail("the daemon sent a file named {}", printable(file.key()));
      write_file_atomically(draft / file.key(),
                            calibration::from_base64(file.value().get_ref<const std::string&>()));
    }
    fs::rename(draft, folder);
  } catch (const std::exception& error) {
    std::error_code ignored;
    fs::remove_all(draft, ignored);
    fail("cannot export to {}: {}", folder.string(), error.what());
  }
}

class ExportCommand : public ModelCommand {
  void declare_own(Options& options) override {
    options.add("--out", out_, "The new folder (default: STREAM-VERSION)").shown_as("DIR");
    options.add("--no-reference", no_reference_, "Leave out the FP32 reference, and with it the audit");
  }

  Json ask() const override {
    if (!out_.empty()) require_vacant(out_);
    Json result = call("export", {{"reference", !no_reference_}});
    std::string name = text_of(result.at("stream")) + "-" + text_of(result.at("model").at("version"));
    std::ranges::replace(name, '/', '+');
    // By way of a file in it, so that a slash at the end makes no difference.
    const fs::path folder =
        fs::weakly_canonical(fs::absolute(out_.empty() ? fs::path(name) : out_) / "card.json").parent_path();
    require_vacant(folder);
    write_folder(folder, result.at("files"));
    Json names = Json::array();
    for (const auto& file : result["files"].items()) names.push_back(file.key());
    result.update({{"files", names}, {"folder", folder.string()}, {"card", (folder / "card.json").string()}});
    return result;
  }

  void print(const Json& result) const override {
    const Json& model = result.at("model");
    fmt::print("Wrote version {} ({}) to {}\n", text_of(model.at("version")), text_of(model.at("precision")),
               text_of(result.at("folder")));
    for (const Json& name : result.at("files")) fmt::print("  {}\n", text_of(name));
  }

  fs::path out_;
  bool no_reference_ = false;
};

}  // namespace

std::unique_ptr<Command> make_export_command() { return std::make_unique<ExportCommand>(); }

}  // namespace spotter::clients
