// Whether file systems are mounted, and whether they answer.
#include <fcntl.h>

#include <algorithm>
#include <array>
#include <cstdlib>

#include "tools/agent/checks/probe.hpp"

namespace muster::agent {
namespace {

finding compare_mount(const probe& at, const std::string& folder, const mount* found) {
  if (found == nullptr)
    return judged(false, folder + " is not mounted", "a mount");
  struct aspect {
    char letter;
    std::string_view words;
    const std::string& text;
  };
  for (const auto& [letter, words, text] :
       {aspect{'s', "is mounted from", found->source}, aspect{'t', "has the type", found->type},
        aspect{'o', "has the options", found->options}})
    for (const auto& wanted : at.call.all(letter))
      if (!at.pattern(wanted)(text))
        return judged(false, fmt::format("{} {} {}", folder, words, text), wanted);
  const auto mode = std::string{at.call.name.substr(at.call.name.rfind('_') + 1)};
  return judged(mode == "mount" || found->has_option(mode),
                fmt::format("{} is mounted {}", folder, found->has_option("ro") ? "ro" : "rw"),
                mode == "mount" ? "a mount" : mode);
}

void try_to_mount(const probe& at, const std::string& folder, bool is_mounted) {
  const auto given = at.call.option('O');
  if (is_mounted && given.empty())
    return;
  const auto options =
      given.empty() ? "" : " -o " + shell_quoted((is_mounted ? "remount," : "") + given);
  at.run_in_background(fmt::format("mkdir -p -- {0}; {1}{2} {0}", shell_quoted(folder),
                                   at.variable("MOUNT_CMD", "mount"), options));
}

finding mounted(const probe& at) {
  auto folders = at.call.all('F');
  std::vector<mount> fresh;
  if (!folders.empty()) {
    for (const auto& folder : folders)
      exists(folder + "/.");  // Wakes the automounter.
    fresh = parse_mounts(must(read_whole(at.view->path("/proc/mounts"))));
  }
  const auto& mounts = folders.empty() ? at.view->mounts() : fresh;
  std::ranges::copy(at.call.all('f'), std::back_inserter(folders));
  std::ranges::copy(at.call.operands, std::back_inserter(folders));
  finding first;
  for (const auto& folder : folders) {
    const auto* there = mount_on(mounts, folder);
    auto found = compare_mount(at, folder, there);
    if (!found.has_passed() && at.call.has('r'))
      try_to_mount(at, folder, there != nullptr);
    if (const auto action = at.call.option(found.has_passed() ? 'E' : 'e'); !action.empty())
      at.run_in_background(action);
    if (first.has_passed())
      first = std::move(found);
  }
  return first;
}

/// Asks all at once, so that the dead ones can be named and hide no other.
finding ask_each(const probe& at, const std::vector<std::string>& folders,
                 const std::function<finding(host_view&, const std::string&)>& ask,
                 const std::string& wanted) {
  auto& helpers = *at.view->node->helpers;
  std::vector<crew::ticket> tickets;
  tickets.reserve(folders.size());
  for (const auto& folder : folders)
    tickets.push_back(helpers.start(fmt::format("{} {}", at.call.name, folder),
                                    at.deadline - crew::grace,
                                    [ask, folder, view = at.view] { return ask(*view, folder); }));
  std::vector<std::string> faults;
  bool is_late = false;
  for (std::size_t index = 0; index < folders.size(); ++index) {
    const auto found = helpers.wait(tickets[index]).found;
    const bool is_silent = found.outcome == check_verdict::timed_out;
    is_late = is_late || is_silent;
    if (!found.has_passed())
      faults.push_back(is_silent ? folders[index] + " does not answer" : found.detail);
  }
  if (faults.empty())
    return judged(true, counted(folders.size(), "sound mount"), wanted);
  return {is_late ? check_verdict::timed_out : check_verdict::failed, wanted, some_of(faults),
          some_of(faults)};
}

finding broken(const error& cause) {
  return {.outcome = check_verdict::failed, .detail = cause.message};
}

finding answers(host_view& view, const std::string& folder) {
  const auto& seen = view.space(folder);
  // Somebody's private mount, or one that has just gone.
  return seen || seen.error().kind != error_kind::unavailable ? finding{} : broken(seen.error());
}

finding stale_mounts(const probe& at) {
  std::vector<std::string> folders;
  for (const auto& one : at.view->mounts())
    if (one.is_remote() && std::ranges::all_of(at.call.operands, [&](const auto& text) {
          return at.pattern(text)(one.folder);
        }))
      folders.push_back(one.folder);
  return ask_each(at, folders, answers, "mounts that answer");
}

std::vector<mount> planned_mounts(host_view& view) {
  const auto& text = view.file("/etc/fstab");
  return !text && text.error().kind == error_kind::not_found ? std::vector<mount>{}
                                                             : parse_mounts(must(text));
}

result<> try_writing(const std::string& folder) {
  auto name = folder + "/.muster-check-XXXXXX";
  const descriptor file{::mkostemp(name.data(), O_CLOEXEC)};
  const bool is_written = file && ::unlink(name.c_str()) == 0 && ::write(file.get(), "x", 1) == 1 &&
                          ::fdatasync(file.get()) == 0;
  // A server that squashes root, or a file system such as /proc, has answered all the same.
  if (is_written || errno == EACCES || errno == EPERM || errno == ENOENT || errno == ENOTDIR ||
      errno == EINVAL)
    return {};
  return system_fault("write to", folder, errno);
}

finding works(host_view& view, const std::string& folder) {
  const auto* there = mount_on(view.mounts(), folder);
  if (there == nullptr)
    return broken({.message = folder + " is not mounted"});
  const auto planned = planned_mounts(view);
  const auto* plan = mount_on(planned, folder);
  if (there->has_option("ro") && plan != nullptr && !plan->has_option("ro"))
    return broken({.message = folder + " has turned read-only"});
  if (auto found = answers(view, folder); !found.has_passed() || there->has_option("ro"))
    return found;
  const auto written = try_writing(view.path(folder));
  return written ? finding{} : broken(written.error());
}

finding filesystem(const probe& at) {
  auto named = at.call.operands;
  // Cray's files may give a user and a group first.
  std::erase_if(named, [](const auto& word) { return parse_unsigned(word).has_value(); });
  auto folders = named;
  std::erase_if(folders, [](const auto& word) { return word.starts_with('!'); });
  if (folders.empty())
    for (const auto& one : planned_mounts(*at.view))
      if (one.folder.starts_with('/') && one.type != "swap" && !one.has_option("noauto") &&
          !one.has_option("nofail") && std::ranges::count(named, "!" + one.folder) == 0)
        folders.push_back(one.folder);
  return ask_each(at, folders, works, "file systems that work");
}

constexpr auto table = std::to_array<native_check>({
    {"Filesystem", filesystem},
    {"StaleMounts", stale_mounts},
    {"check_fs_mount", mounted},
    {"check_fs_mount_rw", mounted},
    {"check_fs_mount_ro", mounted},
});

}  // namespace

native_checks mount_checks() {
  return table;
}

}  // namespace muster::agent
