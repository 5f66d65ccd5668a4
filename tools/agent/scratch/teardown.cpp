// Where a file system's things are on a node, and how they go.
#include <sys/mount.h>
#include <sys/stat.h>

#include <cstring>
#include <filesystem>
#include <fstream>
#include <set>

#include "tools/agent/scratch/daemons.hpp"
#include "tools/agent/scratch/notes.hpp"
#include "tools/agent/scratch/phases.hpp"

namespace muster::agent {
namespace {

namespace fs = std::filesystem;
using enum error_kind;

constexpr std::chrono::days oldest_refusal{1};

std::string own_root(const scratch_node& here) {
  return here.state_dir + "/scratch";
}

/// Nodes may share a remote directory.
std::string disk_prefix(const scratch_node& here) {
  return "muster-" + here.node + "-";
}

std::string folder_of(const scratch_id& id) {
  return fmt::format("{}@{}", id.job, id.generation);
}

std::vector<fs::path> entries_of(const std::string& directory) {
  std::vector<fs::path> found;
  std::error_code fault;
  for (fs::directory_iterator next{directory, fault}, end; !fault && next != end;
       next.increment(fault))
    found.push_back(next->path());
  return found;
}

/// Users may be able to write to the disk's directory, under any name.
bool is_own_directory(const std::string& path) {
  struct stat found{};
  return ::lstat(path.c_str(), &found) == 0 && S_ISDIR(found.st_mode) &&
         found.st_uid == ::geteuid();
}

/// Whoever still has a file open there keeps it, and is not ours to end.
result<> detach(const std::string& path) {
  while (is_mounted(path))
    if (::umount2(path.c_str(), MNT_DETACH | UMOUNT_NOFOLLOW) != 0)
      return fail(unavailable, "cannot unmount {}: {}", path, std::strerror(errno));
  return {};
}

/// `rm` follows no link, and copes with any depth.
result<> remove_tree(const scratch_node& here, const std::string& path, instant deadline) {
  if (!is_own_directory(path))
    return {};
  std::error_code fault;
  const auto parent = fs::path{path}.parent_path();
  const auto real = (fs::canonical(parent, fault) / fs::path{path}.filename()).string();
  for (const auto& point : mount_points())
    if (point == real || point.starts_with(real + "/"))
      return fail(unavailable, "something else is mounted on {}", point);
  const auto left = deadline - std::chrono::steady_clock::now();
  const auto removed = run_tool(here.settings, {"rm", "-rf", "--one-file-system", "--", path},
                                std::chrono::ceil<std::chrono::milliseconds>(left));
  return removed ? result<>{} : pass(removed);
}

}  // namespace

std::string scratch_node::directory_of(const scratch_id& id) const {
  return own_root(*this) + "/" + folder_of(id);
}

std::string scratch_node::disk_of(const scratch_id& id) const {
  return settings.directory.empty() ? ""
                                    : settings.directory + "/" + disk_prefix(*this) + folder_of(id);
}

std::vector<scratch_id> scratch_node::held() const {
  std::set<scratch_id> ids;
  const auto look_in = [&](const std::string& root, const std::string& prefix) {
    for (const auto& path : entries_of(root)) {
      const auto name = path.filename().string();
      const auto parts =
          split(std::string_view{name}.substr(std::min(prefix.size(), name.size())), '@');
      const scratch_id id{std::string{parts.front()}, parse_unsigned(parts.back()).value_or(0)};
      if (is_scratch_job(id.job) && std::in_range<std::int64_t>(id.generation) &&
          name == prefix + folder_of(id) && is_own_directory(path))
        ids.insert(id);
    }
  };
  look_in(own_root(*this), "");
  look_in(settings.directory, disk_prefix(*this));
  return {ids.begin(), ids.end()};
}

result<> tear_down(const scratch_node& here, const scratch_id& id, bool whole, instant deadline) {
  const auto directory = here.directory_of(id);
  const daemon_set daemons{directory};
  const auto mount = first_line(directory + "/mount");
  if (!mount.empty()) {
    if (read_note(here.state_dir, id.job) == mount)
      remove_note(here.state_dir, id.job);
    // With its client gone, a FUSE mount cannot keep anybody waiting.
    if (auto stopped = daemons.stop(deadline, "client"); !stopped)
      return stopped;
    if (auto detached = detach(mount); !detached)
      return detached;
  }
  if (!whole)
    return {};
  if (auto stopped = daemons.stop(deadline); !stopped)
    return stopped;
  // This also takes it out of the mount namespaces that have a copy.
  if (!mount.empty() && ::rmdir(mount.c_str()) != 0 && errno != ENOENT)
    return fail(unavailable, "cannot remove {}: {}", mount, std::strerror(errno));
  if (auto detached = detach(directory + "/ram"); !detached)
    return detached;
  // The settings may have named another disk when it began.
  const auto recorded = first_line(directory + "/disk");
  // What is on a disk that is not mounted now would be forgotten.
  if (auto placed =
          recorded.empty() || recorded != here.disk_of(id) ? result<>{} : check_disk(here.settings);
      !placed)
    return placed;
  if (auto removed = remove_tree(
          here, recorded.ends_with(folder_of(id)) ? recorded : here.disk_of(id), deadline);
      !removed)
    return removed;
  return remove_tree(here, directory, deadline);
}

result<> leave_note(const std::string& state_dir, const std::string& job, std::string_view text) {
  const auto path = notes_in(state_dir) + "/" + job;
  if (auto made = make_own_directory(notes_in(state_dir), 0700); !made)
    return made;
  if (!(std::ofstream{path} << text << '\n' << std::flush))
    return fail(unavailable, "cannot write {}: {}", path, std::strerror(errno));
  return {};
}

void remove_note(const std::string& state_dir, const std::string& job) {
  ::unlink((notes_in(state_dir) + "/" + job).c_str());
}

void remove_old_notes(const std::string& state_dir) {
  std::error_code ignored;
  for (const auto& path : entries_of(notes_in(state_dir)))
    if (first_line(path).starts_with(refusal_mark) &&
        fs::last_write_time(path, ignored) + oldest_refusal < fs::file_time_type::clock::now())
      fs::remove(path, ignored);
}

}  // namespace muster::agent
