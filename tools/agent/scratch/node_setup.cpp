#include "tools/agent/scratch/node_setup.hpp"

#include <ifaddrs.h>
#include <netdb.h>
#include <sys/stat.h>

#include <algorithm>
#include <cstring>
#include <filesystem>
#include <fstream>

#include "config/files.hpp"
#include "messages/nodeset.hpp"
#include "messages/scratch/recipe.hpp"
#include "runtime/process/descriptor.hpp"

namespace muster::agent {
namespace {

using enum error_kind;

constexpr std::size_t max_file_bytes = 16 << 20;
constexpr std::size_t max_told_bytes = 240;

std::string text_of(const sockaddr* address) {
  std::array<char, NI_MAXHOST> text{};
  if (address == nullptr || (address->sa_family != AF_INET && address->sa_family != AF_INET6))
    return "";
  const auto size = address->sa_family == AF_INET ? sizeof(sockaddr_in) : sizeof(sockaddr_in6);
  ::getnameinfo(address, size, text.data(), text.size(), nullptr, 0, NI_NUMERICHOST);
  // One with a zone means nothing to another node, and has no normal form.
  return normalize_ip(text.data()).value_or("");
}

/// Connecting a datagram socket sends nothing.
result<std::string> address_towards(const std::string& hub) {
  const auto where = parse_endpoint(hub).value_or(endpoint{});
  const addrinfo hints{.ai_family = where.host.contains(':') ? AF_INET6 : AF_INET,
                       .ai_socktype = SOCK_DGRAM};
  addrinfo* found = nullptr;
  if (::getaddrinfo(where.host.c_str(), std::to_string(where.port).c_str(), &hints, &found) != 0)
    return fail(unavailable, "cannot look up {}; set scratch.network", where.host);
  const descriptor socket{::socket(found->ai_family, SOCK_DGRAM | SOCK_CLOEXEC, 0)};
  sockaddr_storage own{};
  socklen_t size = sizeof own;
  const bool has_route = ::connect(socket.get(), found->ai_addr, found->ai_addrlen) == 0 &&
                         ::getsockname(socket.get(), reinterpret_cast<sockaddr*>(&own), &size) == 0;
  ::freeaddrinfo(found);
  if (!has_route)
    return fail(unavailable, "there is no route to {}; set scratch.network", where.host);
  return text_of(reinterpret_cast<sockaddr*>(&own));
}

bool has_file_system(std::string_view type) {
  std::ifstream known{"/proc/filesystems"};
  for (std::string word; known >> word;)
    if (word == type)
      return true;
  return false;
}

/// The table writes a blank as \040.
std::string unescaped(std::string_view text) {
  std::string plain;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const bool is_escape = text[at] == '\\' && at + 3 < text.size();
    plain += is_escape
                 ? static_cast<char>(std::stoi(std::string{text.substr(at + 1, 3)}, nullptr, 8))
                 : text[at];
    at += is_escape ? 3 : 0;
  }
  return plain;
}

}  // namespace

std::string host_name() {
  std::array<char, 256> text{};
  ::gethostname(text.data(), text.size() - 1);
  return text.data();
}

std::string scratch_path(const node_scratch_settings& settings) {
  return (settings.programs.empty() ? "" : settings.programs + ":") +
         "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin:/opt/beegfs/sbin";
}

std::string last_line(std::string_view text) {
  const auto line = trim(split(trim(text), '\n').back());
  return printable(line.substr(line.size() - std::min(line.size(), max_told_bytes)));
}

result<std::string> run_tool(const node_scratch_settings& settings,
                             const std::vector<std::string>& command,
                             std::chrono::milliseconds timeout, const std::stop_token& stop) {
  auto ran = run_command(command, {.environment = {"PATH=" + scratch_path(settings), "LC_ALL=C"},
                                   .timeout = timeout,
                                   .max_output = max_file_bytes,
                                   .stop = stop});
  if (!ran)
    return pass(ran);
  const auto name = std::filesystem::path{command.front()}.filename().string();
  if (ran->timed_out)
    return fail(unavailable, "{} has not ended in time", name);
  if (ran->status != 0)
    return fail(unavailable, "{} has ended with status {}{}{}", name, ran->status,
                trim(ran->output).empty() ? "" : ": ", last_line(ran->output));
  return std::move(ran->output);
}

result<bool> takes_part(const node_scratch_settings& settings, const std::string& hostname) {
  if (settings.attribute.empty())
    return true;
  const auto bytes = read_file(settings.genders, max_file_bytes);
  if (!bytes)
    return pass(bytes);
  const auto text = decode_text(*bytes);
  if (!text)
    return fail("{}: {}", settings.genders, text.error().message);
  bool has_it = false;
  std::size_t number = 0;
  for (auto line : split(*text, '\n')) {
    ++number;
    line = trim(line.substr(0, line.find('#')));
    const auto gap = std::min(line.find_first_of(" \t"), line.size());
    const auto nodes = nodeset::parse(to_lower(line.substr(0, gap)));
    if (!nodes)
      return fail("{}:{}: {}", settings.genders, number, nodes.error().message);
    if (const auto own = to_lower(hostname);
        !nodes->contains(own) && !nodes->contains(own.substr(0, own.find('.'))))
      continue;
    for (const auto attribute : split(line.substr(gap), ',')) {
      const auto parts = split(attribute, '=');
      const auto given = parts.size() == 2 ? to_lower(trim(parts[1])) : "";
      has_it |= equal_ignoring_case(trim(parts[0]), settings.attribute) && given != "no" &&
                given != "false" && given != "off" && given != "0";
    }
  }
  return has_it;
}

result<> check_disk(const node_scratch_settings& settings) {
  struct stat root{};
  struct stat directory{};
  struct stat device{};
  const auto& path = settings.directory;
  if (::stat(path.c_str(), &directory) != 0 || ::stat("/", &root) != 0)
    return fail(unavailable, "cannot use {}: {}", path, std::strerror(errno));
  if (directory.st_dev == root.st_dev)
    return fail(unavailable, "{} is on the root file system; its disk is not mounted", path);
  if (!settings.device.empty() &&
      (::stat(settings.device.c_str(), &device) != 0 || device.st_rdev != directory.st_dev))
    return fail(unavailable, "{} is not on {}", path, settings.device);
  return {};
}

result<> check_client(const node_scratch_settings& settings, scratch_backend kind) {
  const auto& backend = scratch::backend_of(kind);
  for (const auto& program : backend.programs())
    if (find_program(program, scratch_path(settings)).empty())
      return fail(unavailable, "{} is not installed", program);
  const std::string module{backend.module()};
  if (!has_file_system(module))
    if (const auto loaded = run_tool(settings, {"modprobe", module}); !loaded)
      return fail(unavailable, "cannot load the module {}: {}", module, loaded.error().message);
  if (kind == scratch_backend::glusterfs && ::access("/dev/fuse", R_OK | W_OK) != 0)
    return fail(unavailable, "cannot use /dev/fuse: {}", std::strerror(errno));
  return {};
}

result<std::string> own_address(const node_scratch_settings& settings, const std::string& hub) {
  if (settings.network.empty())
    return address_towards(hub);
  const auto range = ip_range::parse(settings.network);
  ifaddrs* all = nullptr;
  ::getifaddrs(&all);
  std::string found;
  // The kernel lists IPv4 first.
  for (const auto* one = all; one != nullptr && found.empty(); one = one->ifa_next)
    if (const auto address = text_of(one->ifa_addr);
        range ? range->contains(address) : settings.network == one->ifa_name)
      found = address;
  ::freeifaddrs(all);
  if (found.empty())
    return fail(unavailable, "it has no address on {}", settings.network);
  return found;
}

std::vector<std::string> mount_points() {
  std::vector<std::string> points;
  std::ifstream table{"/proc/self/mounts"};
  for (std::string line; std::getline(table, line);)
    if (const auto fields = split(line, ' '); fields.size() > 1)
      points.push_back(unescaped(fields[1]));
  return points;
}

bool is_mounted(const std::string& path) {
  // The last name is left alone, since a file system that hangs would hold up the look.
  const std::filesystem::path whole{path};
  std::error_code ignored;
  const auto real = std::filesystem::canonical(whole.parent_path(), ignored) / whole.filename();
  return std::ranges::count(mount_points(), real.string()) > 0;
}

result<> make_own_directory(const std::string& path, unsigned mode) {
  const std::filesystem::path whole{path};
  std::filesystem::path parent;
  for (const auto& name : whole.parent_path()) {
    parent /= name;
    if (::mkdir(parent.c_str(), 0755) == 0)
      ::chmod(parent.c_str(), 0755);
  }
  if (::mkdir(path.c_str(), mode) != 0 && errno != EEXIST)
    return fail(unavailable, "cannot make {}: {}", path, std::strerror(errno));
  struct stat found{};
  if (::lstat(path.c_str(), &found) != 0 || !S_ISDIR(found.st_mode) ||
      found.st_uid != ::geteuid() || (found.st_mode & (S_IWGRP | S_IWOTH)) != 0)
    return fail(unavailable, "{} must be a directory, no link, that only root can write to", path);
  ::chmod(path.c_str(), mode);
  return {};
}

}  // namespace muster::agent
