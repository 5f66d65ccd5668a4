#include "actors/boot/dhcp_setup.hpp"

#include <grp.h>
#include <net/if.h>
#include <pwd.h>
#include <unistd.h>

#include <array>
#include <filesystem>

namespace muster::boot {
namespace {

namespace fs = std::filesystem;

constexpr const char* system_program = "/usr/sbin/dnsmasq";
constexpr const char* system_lease_file = "/var/lib/misc/dnsmasq.leases";
constexpr const char* system_loaders = "/usr/lib/ipxe";

bool is_there(const fs::path& path) {
  std::error_code unknown;
  return fs::exists(path, unknown);
}

void fill(std::string& setting, const std::string& otherwise) {
  if (setting.empty())
    setting = otherwise;
}

result<> find_account(dnsmasq_setup& setup) {
  std::array<char, 16384> buffer{};
  auto& name = setup.dhcp.user;
  passwd user{};
  passwd* found_user = nullptr;
  name.empty() ? ::getpwuid_r(::geteuid(), &user, buffer.data(), buffer.size(), &found_user)
               : ::getpwnam_r(name.c_str(), &user, buffer.data(), buffer.size(), &found_user);
  if (found_user == nullptr)
    return fail("[dhcp] user: there is no account {}",
                name.empty() ? "for the hub's own user" : name);
  name = user.pw_name;
  group own{};
  group* found_group = nullptr;
  ::getgrgid_r(user.pw_gid, &own, buffer.data(), buffer.size(), &found_group);
  if (found_group == nullptr)
    return fail("[dhcp] user: the group of {} has no name", name);
  setup.group = own.gr_name;
  return {};
}

}  // namespace

result<dnsmasq_setup> prepare_dhcp(const settings& config, const endpoint& boot_service) {
  dnsmasq_setup setup{config.dhcp, config.gateways, boot_service};
  auto& dhcp = setup.dhcp;
  if (dhcp.mode == dhcp_mode::off)
    return setup;
  if (!dhcp.user.empty() && dhcp.user != "root" && dhcp.directory.empty())
    return fail("[dhcp] user needs a directory that {} can read; the data directory is private",
                dhcp.user);
  fill(dhcp.directory, config.data_dir + "/dhcp");
  fill(dhcp.tftp_root, is_there(system_loaders) ? system_loaders : "");
  if (dhcp.mode == dhcp_mode::managed) {
    if (const auto found = find_account(setup); !found)
      return pass(found);
    fill(dhcp.program, is_there(system_program) ? system_program : "dnsmasq");
    fill(dhcp.lease_file, dhcp.directory + "/leases");
    fill(dhcp.pid_file, dhcp.directory + "/dnsmasq.pid");
  }
  fill(dhcp.lease_file, system_lease_file);
  std::error_code cause;
  // dnsmasq changes to the root directory.
  for (auto* path :
       {&dhcp.directory, &dhcp.lease_file, &dhcp.tftp_root, &dhcp.include, &dhcp.pid_file})
    if (!path->empty())
      *path = fs::absolute(*path, cause).lexically_normal();
  if (const auto checked = check_setup(setup); !checked)
    return pass(checked);
  if (fs::create_directories(dhcp.directory, cause); cause)
    return fail(error_kind::unavailable, "cannot make {}: {}", dhcp.directory, cause.message());
  return setup;
}

std::vector<std::string> missing_on_host(const dnsmasq_setup& setup) {
  std::vector<std::string> missing;
  for (const auto& name : setup.dhcp.interfaces)
    if (::if_nametoindex(name.c_str()) == 0)
      missing.push_back(fmt::format("this host has no interface {}", name));
  const auto& root = setup.dhcp.tftp_root;
  if (root.empty())
    missing.emplace_back(
        "only firmware that has iPXE can boot: install Debian's ipxe and restart musterd");
  for (const auto loader : {bios_loader, uefi_loader})
    if (!root.empty() && !is_there(fs::path{root} / loader))
      missing.push_back(
          fmt::format("{} lacks {}, which plain PXE firmware is sent to", root, loader));
  return missing;
}

}  // namespace muster::boot
