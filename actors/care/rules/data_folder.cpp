#include "actors/care/rules/data_folder.hpp"

#include <fcntl.h>
#include <sys/file.h>

#include <cstring>
#include <filesystem>

namespace muster::care {
namespace {

namespace fs = std::filesystem;

bool has_files(const fs::path& folder) {
  std::error_code missing;
  return !fs::is_empty(folder, missing) && !missing;
}

}  // namespace

result<> check_fit_for_hub(const std::string& data_dir) {
  const fs::path data{data_dir};
  std::error_code ignored;
  if (fs::exists(data / manifest_name, ignored))
    return fail("{} is a backup; `muster restore` makes a data directory from it", data_dir);
  if (!has_files(data / "store") &&
      (has_files(data / "artifacts/images") || has_files(data / "artifacts/dumps")))
    return fail(
        "{0} has images or dumps, and no store; put the store back, restore a backup, or move "
        "{0}/artifacts away to begin anew",
        data_dir);
  return {};
}

result<descriptor> occupy(const std::string& data_dir, occupant who) {
  descriptor folder{::open(data_dir.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC)};
  if (!folder)
    return fail(error_kind::unavailable, "cannot use {}: {}", data_dir, std::strerror(errno));
  if (::flock(folder.get(), (who == occupant::hub ? LOCK_SH : LOCK_EX) | LOCK_NB) == 0)
    return folder;
  return fail(error_kind::conflict, "{} is in use by {}", data_dir,
              who == occupant::hub ? "a restore" : "a musterd or another restore; stop that first");
}

}  // namespace muster::care
