// The settings against the machine that they are meant for.
#include <fcntl.h>
#include <net/if.h>
#include <netdb.h>
#include <sys/file.h>
#include <sys/resource.h>

#include <cstring>
#include <filesystem>

#include "actors/care/rules/data_folder.hpp"
#include "actors/care/rules/findings.hpp"
#include "config/action_file.hpp"
#include "config/checks/check_files.hpp"
#include "config/files.hpp"
#include "runtime/http/tls.hpp"
#include "runtime/process/command.hpp"
#include "runtime/process/descriptor.hpp"
#include "storage/disk_reserve.hpp"

namespace muster::care {
namespace {

namespace fs = std::filesystem;
using enum severity;

constexpr std::size_t max_pem_bytes = 1 << 20;
/// An agent and a controller for each of 10,000 nodes, less those that share one.
constexpr rlim_t advised_open_files = 16'384;
constexpr std::uint64_t advised_free_bytes = std::uint64_t{1} << 30U;

struct listener {
  std::string_view key;
  std::optional<endpoint> where;
  int kind = SOCK_STREAM;
};

std::vector<listener> listeners_of(const settings& config) {
  std::vector<listener> all{{"api.listen", config.api_listen},
                            {"events.listen", config.events_listen},
                            {"events.replay_listen", config.replay_listen},
                            {"discovery.listen", config.ssdp_listen, SOCK_DGRAM},
                            {"discovery.report_listen", config.report_listen},
                            {"redfish.event_listen", config.redfish_event_listen},
                            {"switches.trap_listen", config.trap_listen, SOCK_DGRAM},
                            {"boot.listen", config.boot_listen},
                            {"agents.listen", config.health.listen},
                            {"cluster.listen", config.cluster.listen}};
  std::erase_if(all, [](const listener& one) { return !one.where; });
  return all;
}

/// 0, or why not. A name is left to the hub, since looking it up would contact a name server.
int try_to_bind(const listener& one, std::uint16_t port) {
  const addrinfo hints{.ai_flags = AI_NUMERICHOST | AI_PASSIVE, .ai_socktype = one.kind};
  addrinfo* found = nullptr;
  if (::getaddrinfo(one.where->host.c_str(), std::to_string(port).c_str(), &hints, &found) != 0)
    return 0;
  const std::unique_ptr<addrinfo, void (*)(addrinfo*)> address{found, ::freeaddrinfo};
  const descriptor socket{::socket(address->ai_family, one.kind | SOCK_CLOEXEC, 0)};
  const int yes = 1;
  ::setsockopt(socket.get(), SOL_SOCKET, SO_REUSEADDR, &yes, sizeof yes);
  return ::bind(socket.get(), address->ai_addr, address->ai_addrlen) == 0 ? 0 : errno;
}

bool is_there(const fs::path& path) {
  std::error_code ignored;
  return fs::exists(path, ignored);
}

class examination {
 public:
  explicit examination(const settings& config) : config_{config} {}

  findings run() {
    addresses();
    certificates();
    site_files();
    programs();
    if (!config_.data_dir.empty())
      data_directory();
    if (!config_.data_dir.empty() || !config_.key_file.empty())
      key();
    if (rlimit files{};
        ::getrlimit(RLIMIT_NOFILE, &files) == 0 && files.rlim_max < advised_open_files)
      found_.push_back({warning, "open files", fmt::format("the limit is {}", files.rlim_max),
                        "raise it to twice the number of nodes, as LimitNOFILE in the unit does"});
    return std::move(found_);
  }

 private:
  template <class T>
  void require(const result<T>& outcome, std::string_view subject, std::string_view mend) {
    if (!outcome)
      found_.push_back({fault, std::string{subject}, outcome.error().message, std::string{mend}});
  }

  void addresses() {
    const auto all = listeners_of(config_);
    for (const auto& one : all) {
      if (try_to_bind(one, 0) != 0)
        require<void>(fail("{} is no address of this machine", one.where->host), one.key,
                      "name one that `ip address` shows");
      for (const auto* other = all.data(); other != &one; ++other)
        if (one.where == other->where && one.kind == other->kind && one.where->port != 0)
          require<void>(fail("{} is also {}", to_string(*one.where), other->key), one.key,
                        "give each listener a port of its own");
    }
    const auto interfaces = [this](std::string_view key, const std::vector<std::string>& names) {
      for (const auto& name : names)
        if (::if_nametoindex(name.c_str()) == 0)
          require<void>(fail("this machine has no interface {}", name), key,
                        "name one that `ip link` shows");
    };
    interfaces("discovery.interfaces", config_.ssdp_interfaces);
    if (config_.dhcp.mode == dhcp_mode::managed)
      interfaces("dhcp.interfaces", config_.dhcp.interfaces);
  }

  void certificates() {
    const auto* mend = "set api.certificate and api.key to the PEM files of one key pair";
    if (config_.api_certificate.empty() != config_.api_key.empty()) {
      require<void>(fail("only one of certificate and key is set"), "api", mend);
    } else if (!config_.api_key.empty()) {
      const auto certificate = read_file(config_.api_certificate, max_pem_bytes);
      const auto key = read_file(config_.api_key, max_pem_bytes);
      require(certificate, "api.certificate", mend);
      require(key, "api.key", mend);
      if (certificate && key)
        require(http::load_key({*certificate, *key}), "api", mend);
    } else if (!is_loopback(config_.api_listen.host)) {
      require<void>(fail("off loopback, the API needs TLS"), "api.listen", mend);
    }
    for (const auto& [key, file] : {std::pair{"redfish.ca_file", config_.ca_file},
                                    {"cluster.etcd_ca_file", config_.cluster.etcd_ca_file}})
      if (!file.empty())
        require(http::authority::load(file), key, "name a PEM file with the CA's certificate");
  }

  void site_files() {
    std::vector<check_file> files;
    for (const auto& path : config_.health.checks) {
      auto file = load_check_file(path);
      require(file, "health.checks", "put the file there, or take it out of the list");
      if (file)
        files.push_back(std::move(*file));
    }
    if (!files.empty())
      require(read_policy(files), "health.checks", "correct those lines");
    require(load_actions(config_.remediation.actions), "remediation.actions",
            "correct the file, or unset the key for the built-in actions");
    for (const auto& [key, path] : {std::pair{"dhcp.include", config_.dhcp.include},
                                    {"dhcp.tftp_root", config_.dhcp.tftp_root},
                                    {"slurm.conf", config_.slurm.config_file},
                                    {"fabric.node_name_map", config_.fabric.node_name_map}})
      if (!path.empty() && ::access(path.c_str(), R_OK) != 0)
        require<void>(fail("cannot read {}: {}", path, std::strerror(errno)), key,
                      "put it there, readable by the hub's user, or unset the key");
  }

  void programs() {
    const char* own = std::getenv("PATH");
    const std::string path = own == nullptr ? "" : own;
    const auto program = [this](const std::string& name, const std::string& folders,
                                std::string_view key, std::string_view mend) {
      if (::access(find_program(name, folders).c_str(), X_OK) != 0)
        require<void>(fail("cannot find the program {}", name), key, mend);
    };
    if (const auto& dhcp = config_.dhcp; dhcp.mode == dhcp_mode::managed)
      program(dhcp.program.empty() ? "dnsmasq" : dhcp.program, "/usr/sbin:" + path, "dhcp.mode",
              "install dnsmasq-base, or set dhcp.program");
    if (const auto& slurm = config_.slurm; slurm.enabled)
      for (const char* name : {"sinfo", "squeue", "scontrol"})
        program(name, slurm.programs.empty() ? path : slurm.programs, "slurm.enabled",
                "install Slurm's client, or set slurm.programs to its folder");
  }

  void data_directory() {
    std::error_code ignored;
    auto folder = fs::absolute(config_.data_dir, ignored);
    while (!is_there(folder) && folder.has_relative_path())
      folder = folder.parent_path();
    if (!fs::is_directory(folder, ignored) || ::access(folder.c_str(), W_OK | X_OK) != 0)
      return require<void>(fail("{} is no folder in which this user can write", folder.string()),
                           "data directory", "run this as the hub's user, or give it that folder");
    // A worker, and a standby before its first copy, have images and no store.
    if (!is_there(config_.data_dir + "/cluster"))
      require(check_fit_for_hub(config_.data_dir), "data directory",
              "do that, or name another folder");
    // A fault would refuse the very reload that sets store.retention.
    const bool has_store = is_there(config_.data_dir + "/store");
    if (const auto free = storage::free_bytes(folder); free < advised_free_bytes)
      found_.push_back({free < config_.store.reserve / 2 && !has_store ? fault : warning,
                        "data directory",
                        fmt::format("only {} MiB are free for {}", free >> 20U, config_.data_dir),
                        "make room: remove dumps or images, or set store.retention"});
    if (is_there(config_.data_dir))
      keep_private(config_.data_dir, "data directory", "700");
  }

  void key() {
    const auto file = key_file_of(config_);
    if (is_there(file)) {
      require(crypto::keyring::open(file), "secrets.key_file", "put back the hub's key file");
      keep_private(file, "secrets.key_file", "600");
    } else if (!config_.data_dir.empty() && is_there(config_.data_dir + "/store/FORMAT")) {
      require<void>(fail("there is a store, and its key {} is missing", file), "secrets.key_file",
                    "put the key back; with a new one, passwords and agents must be set up again");
    }
  }

  void keep_private(const std::string& path, const char* subject, std::string_view mode) {
    std::error_code ignored;
    if ((fs::status(path, ignored).permissions() & fs::perms::others_read) != fs::perms::none)
      found_.push_back({warning, subject, fmt::format("every user can read {}", path),
                        fmt::format("chmod {} {}", mode, path)});
  }

  const settings& config_;
  findings found_;
};

}  // namespace

findings examine_set_up(const settings& config) {
  return examination{config}.run();
}

findings examine_ports(const settings& config) {
  findings found;
  for (const auto& one : listeners_of(config)) {
    const int cause = one.where->port == 0 ? 0 : try_to_bind(one, one.where->port);
    const auto where = to_string(*one.where);
    if (cause == EADDRINUSE)
      found.push_back({fault, std::string{one.key}, fmt::format("another program has {}", where),
                       "stop it, or choose another port; `ss -lntup` names it"});
    if (cause == EACCES)
      found.push_back({warning, std::string{one.key},
                       fmt::format("this user may not listen on {}", where),
                       "start the hub with CAP_NET_BIND_SERVICE, as its unit does"});
  }
  return found;
}

bool is_in_use(const std::string& data_dir) {
  for (const char* name : {"/store", "/cluster"}) {
    const descriptor folder{::open((data_dir + name).c_str(), O_RDONLY | O_CLOEXEC)};
    if (folder && ::flock(folder.get(), LOCK_SH | LOCK_NB) != 0)
      return true;
  }
  return false;
}

}  // namespace muster::care
