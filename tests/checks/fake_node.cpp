#include "tests/checks/fake_node.hpp"

#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <thread>

#include <boost/test/unit_test.hpp>

#include "tools/agent/checks/sources.hpp"

namespace muster::test {

namespace fs = std::filesystem;

fake_node::fake_node() {
  std::string cpus;
  for (int index = 0; index < 8; ++index)
    cpus += fmt::format(
        "processor\t: {}\nphysical id\t: {}\nsiblings\t: 4\ncore id\t\t: {}\ncpu cores\t: 2\n\n",
        index, index / 4, index % 2);
  put("proc/cpuinfo", cpus);
  put("proc/meminfo",
      "MemTotal: 16384000 kB\nMemFree: 262144 kB\nMemAvailable: 524288 kB\nBuffers: 131072 kB\n"
      "SwapCached: 1 kB\nCached: 655360 kB\nSwapTotal: 2097152 kB\nSwapFree: 1048576 kB\n"
      "HugePages_Total: 10\nHugePages_Free: 8\nHugePages_Rsvd: 0\nHugepagesize: 2048 kB\n");
  put("proc/mounts",
      "/dev/sda1 / ext4 rw,relatime 0 0\nold /my\\040data tmpfs rw 0 0\n"
      "/dev/sdb1 /my\\040data xfs ro,noatime 0 0\n");
  put("proc/net/dev", "Inter-|   Receive\n face |bytes\n    lo: 1 2\n  eth0:3 4\n");
  put("proc/loadavg", "7.90 3.00 1.00 1/100 999\n");
  put("proc/uptime", "10000.00 1.00\n");
  put("etc/passwd",
      "root:x:0:0::/:/bin/sh\nmunge:x:900:900::/:\nann:x:1001:1::/:\nbob:x:1002:1::/:\n");
  put("etc/login.defs", "UID_MIN\t1000\n");
  add({.pid = 1, .command = "/sbin/init", .parent = 0});
}

std::string fake_node::put(const std::string& path, std::string_view content) const {
  fs::create_directories(fs::path{root / path}.parent_path());
  return root.write(path, content);
}

std::string fake_node::get(const std::string& path) const {
  return agent::read_whole(root / path).value_or("");
}

void fake_node::remove(const std::string& path) const {
  fs::remove_all(root / path);
}

void fake_node::add(const fake_process& made_up) const {
  const auto file = [&](std::string_view name, std::string_view text) {
    put(fmt::format("proc/{}/{}", made_up.pid, name), text);
  };
  const auto as_list = [](std::string text) {
    std::ranges::replace(text, ' ', '\0');
    return text + '\0';
  };
  const auto program = made_up.command.substr(0, made_up.command.find(' '));
  file("stat",
       fmt::format("{} ({}) {} {} 0 0 0 0 {} 0 0 0 0 {} 0 0 0 20 0 1 0 900000 {} {}\n", made_up.pid,
                   fs::path{program}.filename().string(), made_up.state, made_up.parent,
                   made_up.is_kernel ? 0x200000 : 0, made_up.cpu_seconds * ::sysconf(_SC_CLK_TCK),
                   std::int64_t{made_up.resident_mb} << 21U,
                   (std::int64_t{made_up.resident_mb} << 20U) / ::getpagesize()));
  file("status", fmt::format("Name:\tx\nUid:\t0\t{0}\t{0}\t{0}\n", made_up.uid));
  file("cmdline", as_list(made_up.command));
  file("environ", as_list(made_up.environment));
  file("cgroup", "0::" + made_up.cgroup + "\n");
}

std::unique_ptr<child> fake_node::adopt(const std::string& name,
                                        std::vector<std::string> environment) const {
  auto started =
      child::start({{"bash", "-c", "exec -a $0 sleep 600", name}, std::move(environment)}).value();
  const auto folder = fmt::format("proc/{}", started->pid());
  fs::create_directory_symlink("/" + folder, root / folder);
  BOOST_TEST_REQUIRE(soon([&] { return get(folder + "/cmdline").starts_with(name); }));
  return started;
}

void fake_node::install(const std::string& name, const std::string& body) const {
  fs::permissions(put("bin/" + name, "#!/bin/sh\n" + body + "\n"), fs::perms::owner_all);
}

std::vector<check_result> fake_node::run(const std::string& text) {
  const auto taken = checks.configure({{"f", text}});
  BOOST_TEST_REQUIRE(taken.has_value(), (taken ? "" : taken.error().message));
  return checks.run(request);
}

std::string fake_node::say(const std::string& line) {
  const auto results =
      run(fmt::format("* || ROOT={0} PATH={0}/bin:$PATH\n* || {1}\n", root.path(), line));
  if (results.empty())
    return "none";
  const auto& last = results.back();
  BOOST_TEST(!last.observed.empty(), line << " says what it observed");
  return fmt::format("{}{}: {}", last.action == check_action::log ? "log " : "",
                     name_of(last.outcome), last.detail);
}

std::string outline(const std::vector<check_result>& results) {
  std::vector<std::string> pieces;
  pieces.reserve(results.size());
  for (const auto& one : results)
    pieces.push_back(fmt::format("{} {}", one.id, name_of(one.outcome)));
  return join(pieces, ", ");
}

bool soon(const std::function<bool()>& holds) {
  for (int tries = 0; tries < 4000 && !holds(); ++tries)
    std::this_thread::sleep_for(std::chrono::milliseconds{5});
  return holds();
}

}  // namespace muster::test
