#include "tools/agent/checks/host_view.hpp"

#include <pwd.h>

#include <algorithm>
#include <array>
#include <set>
#include <unordered_map>

#include "config/checks/builtins.hpp"

namespace muster::agent {
namespace {

constexpr auto remote_types = std::to_array<std::string_view>(
    {"nfs", "nfs4", "cifs", "smb3", "lustre", "gpfs", "beegfs", "ceph", "panfs", "glusterfs", "9p",
     "virtiofs", "wekafs", "dvs", "afs", "pvfs2", "ocfs2", "gfs2"});

/// A blank is \040.
std::string unescaped(std::string_view word) {
  std::string text;
  for (std::size_t at = 0; at < word.size(); ++at) {
    const auto code = word[at] == '\\' && at + 3 < word.size()
                          ? parse_integer(std::string{word.substr(at + 1, 3)}, 8)
                          : std::nullopt;
    text += code ? static_cast<char>(*code) : word[at];
    at += code ? 3 : 0;
  }
  return text;
}

std::string_view without_last_slashes(std::string_view folder) {
  return folder.substr(0, std::max<std::size_t>(folder.find_last_not_of('/') + 1, 1));
}

processors parse_processors(std::string_view text) {
  unsigned count = 0;
  unsigned socket = 0;
  processors each;
  std::set<unsigned> sockets;
  std::set<std::pair<unsigned, unsigned>> cores;
  for (const auto line : split(text, '\n')) {
    const auto colon = line.find(':');
    if (colon == line.npos)
      continue;
    const auto key = trim(line.substr(0, colon));
    const auto number = [&] {
      return static_cast<unsigned>(parse_unsigned(trim(line.substr(colon + 1))).value_or(0));
    };
    if (key == "processor")
      ++count;
    else if (key == "physical id")
      sockets.insert(socket = number());
    else if (key == "core id")
      cores.emplace(socket, number());
    else if (key == "cpu cores")
      each.cores = number();
    else if (key == "siblings")
      each.threads = number();
  }
  if (count == 0)
    throw inconclusive{unknown("/proc/cpuinfo lists no processor")};
  const auto total = static_cast<unsigned>(sockets.size());
  if (total == 0)
    return {count, count, count, 0};
  return {total, each.cores == 0 ? count : total * each.cores,
          each.threads == 0 ? count : total * each.threads, static_cast<unsigned>(cores.size())};
}

}  // namespace

bool mount::has_option(std::string_view option) const {
  return std::ranges::count(split(options, ','), option) > 0;
}

bool mount::is_remote() const {
  return std::ranges::count(remote_types, type) > 0 || type == "fuse" || type.starts_with("fuse.");
}

std::vector<mount> parse_mounts(std::string_view text) {
  std::vector<mount> mounts;
  std::unordered_map<std::string_view, std::size_t> places;
  for (const auto line : split(text, '\n')) {
    const auto words = words_of(line);
    if (words.size() < 3 || words[0].starts_with('#'))
      continue;
    const auto folder = without_last_slashes(words[1]);
    const auto place = places.try_emplace(folder, mounts.size()).first->second;
    mounts.resize(places.size());
    mounts[place] = {unescaped(words[0]), unescaped(folder), std::string{words[2]},
                     words.size() > 3 ? std::string{words[3]} : ""};
  }
  return mounts;
}

const mount* mount_on(const std::vector<mount>& mounts, std::string_view folder) {
  const auto found = std::ranges::find(mounts, without_last_slashes(folder), &mount::folder);
  return found == mounts.end() ? nullptr : &*found;
}

std::string host_view::path(const std::string& plain) const {
  const auto top = std::string_view{plain}.substr(0, plain.find('/', 1));
  return top == "/proc" || top == "/sys" || top == "/dev" || top == "/etc" ? node->root + plain
                                                                           : plain;
}

const result<std::string>& host_view::file(const std::string& plain) {
  return files_.get(plain, [&] { return read_whole(path(plain)); });
}

std::string host_view::text(const std::string& plain) {
  return std::string{trim(must(file(plain)))};
}

double host_view::number(const std::string& plain) {
  const auto words = words_of(must(file(plain)));
  if (words.empty() || !parse_number(words[0]))
    throw inconclusive{unknown(plain + " holds no number")};
  return *parse_number(words[0]);
}

std::vector<std::string> host_view::folder(const std::string& plain) const {
  return must(list_folder(path(plain)));
}

double host_view::memory_kb(std::string_view key) {
  const auto amount = number_after(must(file("/proc/meminfo")), key);
  if (!amount)
    throw inconclusive{unknown(fmt::format("/proc/meminfo has no {}", key))};
  return *amount;
}

double host_view::free_memory_kb() {
  return memory_kb("MemFree") + memory_kb("Buffers") + memory_kb("Cached");
}

const processors& host_view::cpus() {
  return cpus_.get([&] { return parse_processors(must(file("/proc/cpuinfo"))); });
}

const std::vector<mount>& host_view::mounts() {
  return mounts_.get([&] { return parse_mounts(must(file("/proc/mounts"))); });
}

const result<struct statvfs>& host_view::space(const std::string& plain) {
  return spaces_.get(plain, [&]() -> result<struct statvfs> {
    struct statvfs found{};
    if (::statvfs(path(plain).c_str(), &found) != 0 && errno != ENOSYS)
      return system_fault("reach", plain, errno);
    return found;
  });
}

const process_table& host_view::processes() {
  return must(processes_.get(
      [&] { return process_table::read(path("/proc"), node->twin, *node->helpers); }));
}

const std::string& host_view::user_name(std::uint32_t uid) {
  const auto digits = std::to_string(uid);
  return user_names_.get(digits, [&]() -> std::string {
    // The file first, as the directory service may be what is down.
    if (const auto& users = file("/etc/passwd"))
      for (const auto line : split(*users, '\n'))
        if (const auto fields = split(line, ':'); fields.size() > 2 && fields[2] == digits)
          return std::string{fields[0]};
    passwd entry{};
    passwd* found = nullptr;
    std::array<char, 1 << 14> room;
    ::getpwuid_r(uid, &entry, room.data(), room.size(), &found);
    return found == nullptr ? digits : found->pw_name;
  });
}

bool host_view::is_busy() const {
  return std::ranges::any_of(request.running_jobs, [&](const auto& job) {
    return std::ranges::count(request.ended_jobs, job.id, &job_on_node::id) == 0;
  });
}

}  // namespace muster::agent
