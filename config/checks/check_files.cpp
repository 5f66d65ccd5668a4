#include "config/checks/check_files.hpp"

#include "config/checks/check_lines.hpp"
#include "config/files.hpp"

namespace muster {

constexpr std::size_t max_check_file_bytes = std::size_t{1} << 20U;

result<check_file> load_check_file(const std::string& path) {
  const auto bytes = read_file(path, max_check_file_bytes);
  if (!bytes)
    return pass(bytes);
  auto text = decode_text(*bytes);
  if (!text)
    return fail("{}: {}", printable(path), text.error().message);
  // As one is while it is being written, or after a full disk. Every sick node would pass.
  if (trim(*text).empty())
    return fail("{}: it is empty; a file that is meant to have no checks needs a comment",
                printable(path));
  return check_file{path, std::move(*text)};
}

result<health_policy> read_policy(const std::vector<check_file>& files) {
  const auto plan = read_checks(files);
  if (const auto faults = plan.faults(); !faults)
    return pass(faults);
  return plan.policy;
}

check_file default_check_file() {
  return {"default",
          "Application: Admindown 10 20 1\n"
          "Memory: Log 5 10 30 100\n"
          "StaleMounts: Admindown 10 30 10\n"
          "Ecc: Admindown 10 30 60\n"
          "Xid: Admindown 10 30 60\n"
          "Inventory: Log 10 30 60\n"};
}

}  // namespace muster
