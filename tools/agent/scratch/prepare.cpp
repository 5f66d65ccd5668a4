// `muster-agent prepare`.
//
// Invariant: only the device that the settings name is formatted, and only while it has no
// signature.
#include <sys/stat.h>
#include <sys/xattr.h>

#include <cstring>
#include <filesystem>

#include "tools/agent/scratch/node_setup.hpp"

namespace muster::agent {
namespace {

using enum error_kind;

constexpr std::chrono::minutes patience{15};
/// What `blkid` ends with if it finds nothing.
constexpr int no_signature = 2;
constexpr const char* beegfs_client_script = "/etc/init.d/beegfs-client";

class preparation {
 public:
  preparation(const node_scratch_settings& settings, bool is_dry_run)
      : settings_{settings}, is_dry_run_{is_dry_run} {}

  result<> disk() const {
    const auto& directory = settings_.directory;
    if (directory.empty())
      return say("no scratch.directory is set, so jobs get ram only");
    if (!settings_.device.empty()) {
      if (auto safe = check_device(); !safe)
        return safe;
      if (!check_disk(settings_) && !is_mounted(directory))
        if (auto mounted = mount_device(); !mounted || is_dry_run_)
          return mounted;
    }
    if (auto placed = check_disk(settings_); !placed)
      return placed;
    constexpr const char* probe = "trusted.muster";
    if (!is_dry_run_ && (::setxattr(directory.c_str(), probe, "1", 1, 0) != 0 ||
                         ::removexattr(directory.c_str(), probe) != 0))
      return fail(unavailable, "{} takes no extended attributes: {}", directory,
                  std::strerror(errno));
    std::error_code ignored;
    return say(fmt::format("{} is ready, with {} MiB free", directory,
                           std::filesystem::space(directory, ignored).available >> 20U));
  }

  result<> client() const {
    auto usable = check_client(settings_, settings_.backend);
    // A new kernel needs a new build of BeeGFS's module.
    if (!usable && settings_.backend != scratch_backend::glusterfs &&
        ::access(beegfs_client_script, X_OK) == 0 && run({beegfs_client_script, "rebuild"}))
      usable = check_client(settings_, settings_.backend);
    return usable ? say(fmt::format("{} and its client are ready", name_of(settings_.backend)))
                  : usable;
  }

  static result<> say(const std::string& line) {
    fmt::print("{}\n", printable(line));
    return {};
  }

 private:
  result<> run(const std::vector<std::string>& command) const {
    fmt::print("{} {}\n", is_dry_run_ ? "would run" : "running", printable(join(command, " ")));
    const auto ran = is_dry_run_ ? "" : run_tool(settings_, command, patience);
    return ran ? result<>{} : pass(ran);
  }

  result<> check_device() const {
    const auto& device = settings_.device;
    struct stat found{};
    struct stat root{};
    if (::stat(device.c_str(), &found) != 0 || ::stat("/", &root) != 0)
      return fail(unavailable, "cannot use {}: {}", device, std::strerror(errno));
    if (!S_ISBLK(found.st_mode))
      return fail(unavailable, "{} is not a block device", device);
    if (found.st_rdev == root.st_dev)
      return fail(unavailable, "{} holds the root file system", device);
    if ((found.st_mode & (S_IROTH | S_IWOTH)) != 0)
      return fail(unavailable, "every user can open {}, and so read other jobs' data", device);
    return {};
  }

  result<> mount_device() const {
    const auto& device = settings_.device;
    // `blkid` also finds nothing on a device that cannot be read.
    if (const auto read = run_tool(settings_, {"head", "--bytes=4096", device});
        !read || read->empty())
      return fail(unavailable, "cannot read {}", device);
    const auto probed = run_command({"blkid", "--probe", "--output", "export", device},
                                    {.environment = {"PATH=" + scratch_path(settings_)}});
    if (!probed)
      return pass(probed);
    const auto found = "\n" + probed->output;
    if (probed->status == no_signature && trim(found).empty()) {
      if (auto made = run({"mkfs." + settings_.filesystem, "-q", device}); !made)
        return made;
    } else if (!found.contains("\nTYPE=" + settings_.filesystem + "\n")) {
      std::vector<std::string> types;
      for (const auto line : split(found, '\n'))
        if (line.contains("TYPE="))
          types.emplace_back(line);
      return fail(unavailable, "{} is neither blank nor {} ({}), and is left as it is", device,
                  settings_.filesystem, types.empty() ? last_line(found) : join(types, " "));
    }
    if (auto made = is_dry_run_ ? result<>{} : make_own_directory(settings_.directory, 0755); !made)
      return made;
    return run(
        {"mount", "-t", settings_.filesystem, "-o", "nosuid,nodev", device, settings_.directory});
  }

  const node_scratch_settings& settings_;
  bool is_dry_run_;
};

}  // namespace

result<> prepare_node(const prepare_options& options) {
  const auto settings = load_agent_settings(options.settings_file);
  if (!settings)
    return pass(settings);
  const auto& own = settings->scratch;
  const auto name = options.hostname.empty() ? host_name() : options.hostname;
  const auto is_in = takes_part(own, name);
  if (!is_in)
    return pass(is_in);
  if (!*is_in)
    return preparation::say(fmt::format("{} takes no part: {} does not give it the attribute {}",
                                        name, own.genders, own.attribute));
  const preparation node{own, options.is_dry_run};
  std::vector<std::string> faults;
  for (const auto& done : {node.disk(), node.client()})
    if (!done)
      faults.push_back(done.error().message);
  if (const auto address = own.network.empty() ? "" : own_address(own, ""); !address)
    faults.push_back(name + ": " + address.error().message);
  return faults.empty() ? result<>{} : fail(unavailable, "{}", join(faults, "\n"));
}

}  // namespace muster::agent
