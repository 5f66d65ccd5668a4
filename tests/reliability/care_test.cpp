// Backups, retention, reloads and the doctor, through the real programs.
#include <csignal>
#include <filesystem>
#include <fstream>

#include <boost/test/unit_test.hpp>

#include "messages/text.hpp"
#include "runtime/http/server.hpp"
#include "tests/end_to_end/real_room.hpp"

using namespace muster;
using namespace muster::test;
namespace fs = std::filesystem;

namespace {

struct fixture : real_room {
  void await_log(const std::string& text) {
    wait_until("the hub logs " + text, [&] { return content_of(dir / "hub.err").contains(text); });
  }

  /// Returns once the hub serves again.
  void reload(const std::string& config, const std::string& logged) {
    fs::resize_file(dir / "hub.err", 0);
    dir.write("muster.toml", config);
    hub->signal(SIGHUP);
    await_log(logged);
  }

  std::int64_t chunk() {
    return parse_json(attempt("power reset cn1 --dry-run --json").output)
        .value()["chunk"]
        .integer();
  }

  finished check_config(const std::string& config) {
    return run({"musterd", "--check-config", "--data", dir / "hub", "--listen", "127.0.0.1:0",
                "--config", dir.write("checked.toml", config)});
  }
};

std::unique_ptr<http::server> other_program() {
  return http::server::start({.handle = [](auto&&, auto&&) {}}).value();
}

/// A later release may add members.
void check_within(const value& then, const value& now, const std::string& path) {
  if (then.is_object()) {
    for (const auto& [key, content] : then.members())
      check_within(content, now[key], fmt::format("{}.{}", path, key));
  } else if (then.is_array() && then.items().size() == now.items().size()) {
    for (std::size_t index = 0; index < then.items().size(); ++index)
      check_within(then.items()[index], now.items()[index], fmt::format("{}[{}]", path, index));
  } else {
    BOOST_TEST(to_json(then) == to_json(now),
               path << ": " << to_json(then) << " is now " << to_json(now));
  }
}

}  // namespace

BOOST_FIXTURE_TEST_SUITE(care_test, fixture)

BOOST_AUTO_TEST_CASE(a_backup_of_a_running_hub_restores_and_nothing_goes_on_by_itself) {
  discover();
  muster("image add --name vmlinuz " + dir.write("kernel", std::string(9 << 20, 'k')));
  muster("health down cn1 --reason kept");
  muster("power off cn[5-6] --chunk 1 --stagger 1h --force --no-wait --yes");
  wait_until("the first is off", [&] { return node("cn5")["state"] == "Off"; });
  const auto parts = muster("parts --json");
  BOOST_TEST(attempt("doctor").output.contains("backup: this hub has made none"));
  BOOST_TEST(muster("backup " + dir / "copy").contains(dir / "hub/secret.key"));
  BOOST_TEST(!attempt("doctor").output.contains("backup"));
  BOOST_TEST(!fs::exists(dir / "copy/secret.key"));
  BOOST_TEST(!fs::exists(dir / "hub/.backup-links"));
  BOOST_TEST(attempt("backup " + dir / "copy").errors.contains("not an empty folder"));
  muster("health down cn2 --reason later");
  BOOST_TEST(attempt("restore " + dir / "copy").errors.contains("hub/store is there already"));
  const auto agents = client_info()["agents"];
  stop_hub(SIGTERM);
  fs::rename(dir / "hub", dir / "old");

  const auto restore = "restore " + dir / "copy" + " --key ";
  BOOST_TEST(attempt("restore " + dir / "copy").errors.contains("--key FILE"));
  BOOST_TEST(
      attempt(restore + dir.write("wrong", std::string(64, '1'))).errors.contains("another key"));
  const auto image = fs::directory_iterator{dir / "copy/artifacts/images"} -> path();
  std::fstream{image, std::ios::in | std::ios::out} << 'x';
  BOOST_TEST(attempt(restore + dir / "old/secret.key").errors.contains("SHA-256 has changed"));
  BOOST_TEST(fs::is_empty(dir / "hub"));
  std::fstream{image, std::ios::in | std::ios::out} << 'k';
  BOOST_TEST(json(restore + dir / "old/secret.key")["cancelled_operations"].integer() == 1);

  start_hub();
  BOOST_TEST((client_info()["agents"] == agents));
  BOOST_TEST(muster("parts --json") == parts);
  BOOST_TEST(node("cn1")["health"].text() == "admindown");
  BOOST_TEST(node("cn2")["health"].text() == "up");
  BOOST_TEST(json("store")["epoch"].integer() > 1);
  muster("image verify vmlinuz");
  muster("rescan");
  wait_until("the operation ends", [&] {
    return attempt("power operations 1 --json").output.contains(R"("finished":true)");
  });
  BOOST_TEST(node("cn6")["state"].text() == "On");
  BOOST_TEST(attempt("doctor").output.contains("repairs are paused, by restore"));
  BOOST_TEST(attempt("doctor").output.contains("Slurm gets no node back"));
  muster("queue resume");
  BOOST_TEST(!attempt("doctor").output.contains("Slurm gets no node back"));
}

BOOST_AUTO_TEST_CASE(without_its_key_a_backup_gives_the_history_and_no_password) {
  start_hub();
  attempt("credentials set --user root", {"MUSTER_PASSWORD=Secret"});
  muster("plan import " + dir.write("plan.toml", usual_plan));
  muster("backup " + dir / "copy");
  stop_hub(SIGTERM);
  fs::remove_all(dir / "hub");
  muster("restore --new-key " + dir / "copy");
  BOOST_TEST(check_config("").status == 0);
  start_hub();
  BOOST_TEST(json("nodes").items().size() == 8U);
  BOOST_TEST(attempt("doctor").output.contains("the hub's key does not open 1 password"));
}

BOOST_AUTO_TEST_CASE(a_hub_makes_no_new_key_for_a_store_that_needs_the_old_one) {
  start_hub();
  attempt("credentials set --user root", {"MUSTER_PASSWORD=Secret"});
  stop_hub(SIGTERM);
  fs::remove(dir / "hub/secret.key");
  const auto started = run({"musterd", "--data", dir / "hub", "--listen", "127.0.0.1:0"});
  BOOST_TEST(started.status == 2);
  BOOST_TEST(started.errors.contains("secret.key, which is missing"));
  BOOST_REQUIRE(!fs::exists(dir / "hub/secret.key"));
  const auto advice = split(started.errors, '`').at(1);
  BOOST_TEST(run({"/bin/sh", "-c", std::string{advice}}).status == 0);
  start_hub();
}

BOOST_AUTO_TEST_CASE(a_backup_within_the_data_directory_stays) {
  start_hub();
  muster("backup " + dir / "hub/backup/monday");
  muster("backup " + dir / "hub/backup/tuesday");
  stop_hub(SIGTERM);
  start_hub();
  for (const char* day : {"monday", "tuesday"})
    muster("store verify --store " + dir / "hub/backup/" + day);
}

BOOST_AUTO_TEST_CASE(a_backup_is_no_data_directory_and_one_that_has_lost_its_end_is_not_read) {
  start_hub();
  muster("plan import " + dir.write("plan.toml", usual_plan));
  muster("backup " + dir / "copy");
  const auto started = run({"musterd", "--data", dir / "copy", "--listen", "127.0.0.1:0"});
  BOOST_TEST(started.status == 2);
  BOOST_TEST(started.errors.contains("is a backup"));
  BOOST_TEST(!fs::exists(dir / "copy/secret.key"));

  // Without its last entries, RocksDB's list of files describes an earlier, empty store.
  const auto whole = muster("store verify --store " + dir / "copy");
  const auto list = dir / "copy/store/" + std::string{trim(content_of(dir / "copy/store/CURRENT"))};
  for (auto size = fs::file_size(list); size > 50; size -= 50) {
    fs::resize_file(list, size - 50);
    const auto verified = attempt("store verify --store " + dir / "copy");
    BOOST_TEST((verified.status == 1 || verified.output == whole), verified.output);
  }
}

BOOST_AUTO_TEST_CASE(a_store_that_is_moved_away_is_neither_restored_under_a_hub_nor_begun_anew) {
  start_hub();
  muster("image add --name vmlinuz " + dir.write("kernel", "k"));
  muster("backup " + dir / "copy");
  const auto newer = json("image add --name later " + dir.write("later", "l"))["sha256"].text();
  fs::rename(dir / "hub/store", dir / "hub/store.damaged");
  BOOST_TEST(attempt("restore " + dir / "copy").errors.contains("in use by a musterd"));
  stop_hub(SIGKILL);

  const auto started = run({"musterd", "--data", dir / "hub", "--listen", "127.0.0.1:0"});
  BOOST_TEST(started.errors.contains("has images or dumps, and no store"));
  BOOST_TEST(check_config("").output.contains("has images or dumps, and no store"));
  BOOST_TEST(!fs::is_empty(dir / "hub/artifacts/images"));

  const auto stale = dir.write("hub/webhooks/pager.position", "1000\n");
  BOOST_TEST(muster("restore " + dir / "copy").contains("set aside 1 file of newer images"));
  BOOST_TEST(!fs::exists(stale));
  start_hub();
  BOOST_TEST(content_of(dir / ("hub/artifacts.newer/images/" + newer)) == "l");
  muster("image verify vmlinuz");
}

BOOST_AUTO_TEST_CASE(retention_keeps_where_parts_have_been_and_says_how_far_it_reaches) {
  discover("[store]\nretention = '1s'");
  const auto serial = serial_at("x1000c0s0b0n0d3");
  sim("move x1000c0s0b0n0d3 x1000c0s1b0n0d12");
  muster("rescan");
  muster("health down cn1 --reason old");
  const auto story = muster("history " + serial + " --json");
  BOOST_TEST(story.contains("part.moved"));
  const auto held = json("store")["latest"]["seq"].integer();
  muster("lock cn2");
  wait_until("the hold's event is pruned",
             [&] { return !muster("history cn1 --json").contains("node.health"); });
  BOOST_TEST(json("store")["earliest"]["seq"].integer() >= held);
  BOOST_TEST(attempt("nodes --at seq:3").errors.contains("the store reaches back to"));
  BOOST_TEST(muster("history " + serial + " --json") == story);
  BOOST_TEST(muster("why cn1").contains("old"));
  for (const char* query :
       {"status", "events", "parts --suspects", "incidents", "layout show racking"})
    muster(query);
  muster("store verify");
}

BOOST_AUTO_TEST_CASE(a_store_of_format_1_opens_whole) {
  BOOST_REQUIRE(
      run({"/bin/tar", "-C", dir.path(), "-xzf", source_path("tests/reliability/format-1.tar.gz")})
          .status == 0);
  const auto recorded = json_lines(content_of(dir / "answers.jsonl"));
  BOOST_TEST(recorded.size() > 10U);
  for (const auto& one : recorded)
    check_within(one["answer"], json(one["command"].text() + " --store " + dir / "hub"),
                 one["command"].text());
  start_hub("[redfish]\npoll_interval = '1h'");
  BOOST_TEST(muster("credentials show cn001").contains("factory"));
  muster("health down cn002 --reason new");
  muster("store verify");
}

BOOST_AUTO_TEST_CASE(sighup_takes_good_settings_and_keeps_the_old_ones_otherwise) {
  start_hub("[power]\nchunk = 7");
  muster("plan import " + dir.write("plan.toml", "[[nodes]]\nxname = 'x1c0s0b0n0'\nname = 'cn1'"));
  reload("[power]\nchunk = 9", "serving");
  BOOST_TEST(chunk() == 9);
  BOOST_TEST(client_info()["pid"].integer() == hub->pid());

  reload("[power]\nchunk = 'many'", "muster.toml:2: power.chunk");
  reload("[remediation]\nactions = 'missing.conf'", "stay as they are: remediation.actions");
  BOOST_TEST(chunk() == 9);

  const auto other = other_program();
  reload(fmt::format("[power]\nchunk = 11\n[boot]\nlisten = '127.0.0.1:{}'", other->port()),
         "serving");
  BOOST_TEST(content_of(dir / "hub.err").contains("going back to the former settings"));
  BOOST_TEST(chunk() == 9);
  BOOST_TEST(stop_hub(SIGTERM) == 0);
}

BOOST_AUTO_TEST_CASE(check_config_names_each_fault_and_its_mend_and_changes_nothing) {
  const auto other = other_program();
  const auto found =
      check_config(fmt::format(R"([boot]
      listen = "127.0.0.1:{}"
      [agents]
      listen = "192.0.2.77:7476"
      [discovery]
      interfaces = ["nosuch0"]
      [health]
      checks = "{}"
      [slurm]
      enabled = true
      programs = "nowhere"
      [api]
      key = "hub.key")",
                               other->port(), dir.write("nhc.conf", "* || check_ps_service\n")));
  BOOST_TEST(found.status == 2);
  for (const char* text :
       {"boot.listen: another program has", "agents.listen: 192.0.2.77 is no address",
        "has no interface nosuch0", "nhc.conf:1:", "cannot find the program sinfo",
        "only one of certificate and key", "to mend: install Slurm's client"})
    BOOST_TEST(found.output.contains(text), text << " is not in " << found.output);
  BOOST_TEST(check_config("[powr]\nchunk = 1").errors.contains("checked.toml:2: powr.chunk"));
  BOOST_TEST(check_config(content_of(source_path("config/examples/muster.toml"))).status == 0);
  BOOST_TEST(!fs::exists(dir / "hub"));
}

BOOST_AUTO_TEST_CASE(the_doctor_leads_from_an_empty_hub_on_and_finds_why_one_does_not_start) {
  start_hub();
  BOOST_TEST(muster("doctor").contains("`muster plan import FILE`"));
  muster("plan import " + dir.write("plan.toml", usual_plan));
  BOOST_TEST(attempt("doctor").output.contains("there is no login"));
  attempt("credentials set --user root", {"MUSTER_PASSWORD=Wrong"});
  start_sim({"--announce", client_info()["ssdp"].text()});
  wait_until("a login is refused",
             [&] { return attempt("doctor").output.contains("is refused at x1000c0"); });
  BOOST_TEST(attempt("doctor").status == 1);
  stop_hub(SIGTERM);
  fs::remove(dir / "hub/secret.key");
  fs::remove(dir / "hub/store/CURRENT");
  const auto found = attempt("doctor").output;
  for (const char* text : {"fault: hub: no running hub", "secret.key is missing", "fault: store:"})
    BOOST_TEST(found.contains(text), text << " is not in " << found);
}

BOOST_AUTO_TEST_CASE(the_doctor_says_that_a_spreadsheet_alone_gives_no_addresses) {
  start_hub("[dhcp]\nmode = 'external'\npid_file = 'dnsmasq.pid'\nlease_file = 'leases'");
  muster("plan import " + dir.write("nodes.csv", "rack,u,name,ip\n1,10,cn01,192.0.2.101\n"));
  const auto is_told = [&] {
    return attempt("doctor").output.contains("dhcp: nobody gets an address");
  };
  wait_until("the doctor tells of it", is_told);
  muster("plan add " +
         dir.write("networks.toml", "[[networks]]\nname = 'nodes'\nranges = ['192.0.2.0/24']"));
  wait_until("it is mended", [&] { return !is_told(); });
}

BOOST_AUTO_TEST_CASE(the_installed_programs_work_away_from_the_build) {
  const auto installed =
      run({"/usr/bin/env", "cmake", "--install", std::string{std::getenv("MUSTER_BIN")} + "/..",
           "--prefix", dir / "usr"});
  BOOST_REQUIRE_MESSAGE(installed.status == 0, installed.errors);
  for (const char* file :
       {"bin/muster-sweep", "bin/muster-agent-net", "lib/systemd/system/musterd.service",
        "share/man/man1/muster-backup.1", "share/man/man8/musterd.8", "share/muster/slurm/prolog",
        "share/bash-completion/completions/muster", "share/zsh/vendor-completions/_muster"})
    BOOST_TEST(!content_of(dir / "usr/" + file).empty(), file << " is not installed");
  hub = spawn({dir / "usr/bin/musterd", "--data", dir / "hub", "--listen", "127.0.0.1:0",
               "--config", dir / "usr/share/muster/examples/muster.toml"},
              "hub");
  await_log("serving");
  BOOST_TEST(
      run({dir / "usr/bin/muster", "plan", "import", dir.write("plan.toml", usual_plan)}).status ==
      0);
  BOOST_TEST(json("nodes").items().size() == 8U);
}

BOOST_AUTO_TEST_SUITE_END()
