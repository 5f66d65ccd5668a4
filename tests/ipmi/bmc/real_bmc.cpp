#include "tests/ipmi/bmc/real_bmc.hpp"

#include <netinet/in.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <numeric>
#include <random>

#include <boost/test/unit_test.hpp>

namespace muster::test {
namespace {

using namespace std::chrono_literals;

constexpr const char* program = "/usr/bin/ipmi_sim";

/// ipmi_sim calls both scripts as DEVICE get NAME... or DEVICE set NAME VALUE...
constexpr std::string_view node_script = R"sh(#!/bin/sh
cd "$(dirname "$0")" || exit 1
verb=$2; shift 2
if [ "$verb" = get ]; then for name; do echo "$name:$(cat "node.$name")"; done; exit 0; fi
echo "$1=$2" >> commands
if [ "$1" != shutdown ]; then echo "$2" > "node.$1"; elif [ ! -e stubborn ]; then echo 0 > node.power; fi
)sh";
constexpr std::string_view lan_script = R"sh(#!/bin/sh
cd "$(dirname "$0")" || exit 1
verb=$2; shift 2
if [ "$verb" = get ]; then for name; do echo "$name:$(cat "lan.$name")"; done; fi
while [ "$verb" = set ] && [ $# -ge 2 ]; do echo "$2" > "lan.$1"; shift 2; done
)sh";

/// Not one that the kernel picks, since libipmiconsole takes none above 32767.
std::uint16_t free_port() {
  std::random_device random;
  for (int tries = 0; tries < 1000; ++tries) {
    const auto port = static_cast<std::uint16_t>(20'000 + random() % 12'000);
    const sockaddr_in address{AF_INET, htons(port), {htonl(INADDR_LOOPBACK)}};
    const int probe = ::socket(AF_INET, SOCK_DGRAM, 0);
    const int bound = ::bind(probe, reinterpret_cast<const sockaddr*>(&address), sizeof address);
    ::close(probe);
    if (bound == 0)
      return port;
  }
  BOOST_FAIL("there is no free port");
  return 0;
}

std::vector<std::string> lines_in(const std::string& path) {
  std::vector<std::string> lines;
  std::ifstream file{path};
  for (std::string line; std::getline(file, line);)
    lines.push_back(line);
  return lines;
}

std::string with_checksum(std::string area) {
  return area + static_cast<char>(-std::accumulate(area.begin(), area.end(), 0));
}

/// A header and a board area.
std::string fru_command(const std::string& serial) {
  std::string board{1, 0, 0, 0, 0, 0};
  for (const std::string& field : std::vector<std::string>{"Simco", "SR100", serial, "SR-1", ""})
    board += static_cast<char>(0xc0 + field.size()) + field;
  board += '\xc1';
  board.resize(board.size() / 8 * 8 + 7);
  board[1] = static_cast<char>(board.size() / 8 + 1);
  const auto image = with_checksum({1, 0, 0, 1, 0, 0, 0}) + with_checksum(board);
  auto line = fmt::format("mc_add_fru_data 0x20 0 {} data", image.size());
  for (const unsigned char byte : image)
    line += fmt::format(" {:#04x}", byte);
  return line + "\n";
}

}  // namespace

bool real_bmc::is_installed() {
  const bool found = ::access(program, X_OK) == 0;
  if (!found)
    BOOST_TEST_MESSAGE("SKIPPED: ipmi_sim, of the package openipmi, is not installed");
  return found;
}

real_bmc::real_bmc(bmc_options options) : options_{std::move(options)} {
  if (options_.address.port == 0)
    options_.address.port = free_port();
  write_files();
  auto words = options_.prefix;
  words.insert(words.end(),
               {program, "-c", dir / "lan.conf", "-f", dir / "bmc.emu", "-s", dir.path(), "-n"});
  process =
      child::start({.arguments = words, .output = dir / "log", .errors = dir / "log"}).value();
  const auto deadline = std::chrono::steady_clock::now() + 1min;
  while (!listens())
    if (process->wait(10ms) || std::chrono::steady_clock::now() > deadline)
      BOOST_FAIL("ipmi_sim does not start: " << join(lines_in(dir / "log"), "\n"));
}

void real_bmc::write_files() const {
  for (const auto& path : {dir.write("node", node_script), dir.write("lan", lan_script)})
    std::filesystem::permissions(path, std::filesystem::perms::owner_all);
  dir.write("node.power", "1");
  dir.write("node.boot", "none");
  dir.write("lan.ip_addr_src", "static");
  dir.write("lan.mac_addr", options_.mac);
  for (const std::string name :
       {"ip_addr", "subnet_mask", "default_gw_ip_addr", "backup_gw_ip_addr"})
    dir.write("lan." + name, "0.0.0.0");
  for (const std::string name : {"default_gw_mac_addr", "backup_gw_mac_addr"})
    dir.write("lan." + name, "00:00:00:00:00:00");
  dir.write("lan.conf",
            fmt::format(R"(name "bmc"
set_working_mc 0x20
startlan 1
  addr {} {}
  priv_limit admin
  allowed_auths_callback md5
  allowed_auths_user md5
  allowed_auths_operator md5
  allowed_auths_admin md5
  guid a123456789abcdefa123456789abcdef
  lan_config_program "{} eth0"
endlan
{}
{}
user 2 true "{}" "{}" admin 10 md5
)",
                        address().host, address().port, dir / "lan",
                        options_.scripted_node ? "chassis_control \"" + dir / "node 0x20\"" : "",
                        options_.more_config, account().user, account().password));
  dir.write("bmc.emu", fmt::format(R"(mc_setbmc 0x20
mc_add 0x20 0 no-device-sdrs 0x23 9 8 0x9f 0x1291 0xf02 persist_sdr
sel_enable 0x20 1000 0x0a
{}mc_enable 0x20
)",
                                   options_.serial.empty() ? "" : fru_command(options_.serial)));
}

/// By the process's own table of sockets, which is right in any network namespace.
bool real_bmc::listens() const {
  return join(lines_in(fmt::format("/proc/{}/net/udp", process->pid())), "\n")
      .contains(fmt::format(":{:04X} 00000000:0000", address().port));
}

std::string real_bmc::commands() const {
  return join(lines_in(dir / "commands"), " ");
}

std::string real_bmc::lan_parameter(const std::string& name) const {
  return join(lines_in(dir / ("lan." + name)), "");
}

}  // namespace muster::test
