// Real GlusterFS, through `muster scratch`.
#include <csignal>
#include <filesystem>

#include <boost/test/unit_test.hpp>

#include "tests/scratch/node_room.hpp"

using namespace muster;
using namespace muster::test;

namespace {

constexpr int user = 4001;
constexpr int other_user = 4002;

std::string up(node_room& room, const std::string& job, const std::string& set,
               const std::string& spec) {
  return room
      .json(fmt::format("scratch up {} {} --uid {} --spec {}", job, set, user, spec))["mount"]
      .text();
}

/// Requires a failure, and returns its text.
std::string refusal(node_room& room, const std::string& set, const std::string& spec) {
  const auto ran = room.attempt(fmt::format("scratch up 9 {} --uid {} --spec {}", set, user, spec));
  BOOST_REQUIRE(ran.status != 0);
  return ran.errors;
}

value cause_of(node_room& room, const value& event) {
  return room.events(fmt::format("--since {}", event["cause"].integer() - 1)).at(0);
}

}  // namespace

BOOST_AUTO_TEST_SUITE(gluster_test)

BOOST_AUTO_TEST_CASE(jobs_share_nodes_and_outlive_crashes_and_leave_nothing) {
  if (!can_run())
    return;
  node_room room{4};
  const auto first = up(room, "1", "cn[1-4]", "ram=64M");
  const auto second = up(room, "2", "cn[2-4]", "disk,prefer-local,storage=2,storage-on=last");
  BOOST_TEST(first == room.mount_of("1"));
  BOOST_TEST(up(room, "1", "cn[1-2],cn[3-4]", "RAM=64m") == first);
  BOOST_TEST(room.attempt("scratch up 1 cn1 --uid 7").errors.contains("has a scratch already"));

  // The file is larger than any one node's share.
  room.must(1,
            room.as(user, "head -c 100M /dev/urandom | tee " + first + "/big | cksum >home/sum"));
  room.must(3, room.as(user, "cksum <" + first + "/big | cmp - home/sum"));
  BOOST_TEST(room.on(3, room.as(other_user, "ls " + first)).errors.contains("Permission denied"));
  BOOST_TEST(room.on(3, room.as(user, "ls local/state/scratch")).status != 0);
  room.must(4, room.as(user, "for n in 1 2 3 4 5 6; do echo $n >" + second + "/f$n; done"));
  BOOST_TEST(room.must(4, "ls disk/*-2@*/brick | wc -l") == "6");
  BOOST_TEST(room.must(2, "ls " + second + " | wc -l") == "6");

  const auto secret = room.must(1, "sed -n 's/.*password //p' local/state/scratch/1@*/brick.vol");
  BOOST_TEST(secret.size() == 64U);
  BOOST_TEST(room.on(2, "grep -q " + secret + " local/state/scratch/2@*/client.vol").status == 1);
  BOOST_TEST(!(room.muster("scratch list --json") + room.muster("events --json --since 0"))
                  .contains(secret));

  const auto search =
      fmt::format("grep -rs {0} /proc/[0-9]*/cmdline {1}/.meta/graphs/active/c0/options",
                  secret.substr(0, 16) + "[" + secret[16] + "]", first);
  BOOST_TEST(room.on(1, room.as(user, search)).output == "");

  room.stop_hub(SIGKILL);
  room.kill_agent(2);
  room.restart_hub();
  room.start_agent(2);
  room.must(2, room.as(user, "ln -s $PWD/home " + second + "/link; cksum <" + first +
                                 "/big | cmp - home/sum"));
  room.muster("scratch down 2");
  BOOST_TEST(std::filesystem::exists(room.dir / "home/sum"));
  BOOST_TEST(room.state_of("1") == "ready");
  room.must(4, room.as(user, "cksum <" + first + "/big | cmp - home/sum"));
  room.muster("scratch down 1");
  BOOST_TEST(room.leftovers() == "");
  BOOST_TEST(room.json("scratch list").items().empty());
  BOOST_TEST(room.json("scratch list --at seq:" + to_json(room.await_event("scratch.ready")["seq"]))
                 .items()
                 .size() == 1U);
  BOOST_TEST(room.health_of("cn[1-4]") == "up up up up");
}

BOOST_AUTO_TEST_CASE(a_node_that_dies_owes_its_clean_up_and_the_others_are_released) {
  if (!can_run())
    return;
  node_room room{3};
  up(room, "1", "cn[1-3]", "disk");
  room.kill_agent(3);
  const auto ended = room.attempt("scratch down 1");
  BOOST_TEST(ended.errors.contains("cn3 did not clean up"));
  BOOST_TEST(room.health_of("cn[1-3]") == "up up unavail");
  BOOST_TEST(room.state_of("1") == "owed");
  const auto held = room.await_event("node.health");
  BOOST_TEST(held["data"]["owner"].text() == "scratch");
  BOOST_TEST(cause_of(room, held)["type"].text() == "scratch.owed");

  // The job is queued again, and gets the ports that the dead node still has in use.
  up(room, "1", "cn[1-2]", "ram=32M");
  room.stop_hub(SIGKILL);
  room.restart_hub();
  room.start_agent(3);
  wait_until("it is released", [&] { return room.health_of("cn3") == "up"; });
  BOOST_TEST(room.on(3, "sh leftovers.sh").output == "");
  BOOST_TEST(room.state_of("1") == "ready");
  room.muster("scratch down 1");
  BOOST_TEST(room.leftovers() == "");
}

BOOST_AUTO_TEST_CASE(a_failed_start_rolls_back_and_holds_only_the_faulty_node) {
  if (!can_run())
    return;
  node_room room{4, "max_ram = '1G'\nstart_timeout = '5s'\n", "attribute = 'scratch'\n"};
  BOOST_TEST(refusal(room, "cn1", "ram=2G").contains("more than the 1G"));
  BOOST_TEST(refusal(room, "cn1", "mirror").contains("two storage servers"));
  BOOST_TEST(refusal(room, "cn[3-4]", "ram=32M").contains("cn4: it offers no scratch"));
  BOOST_TEST(refusal(room, "cn[4-5]", "ram=32M").contains("no agent is enrolled for cn5"));
  BOOST_TEST(refusal(room, "cn[1-2]", "in=/no/such").contains("cn[1-2]: cannot read /no/such"));
  BOOST_TEST(room.health_of("cn[1-4]") == "up up up up");

  room.dir.write("programs/glusterfsd",
                 "#!/bin/sh\n[ $(hostname) = cn2 ] && { echo no way; exit 1; }\n"
                 "exec /usr/sbin/glusterfsd \"$@\"\n");
  room.must(0, "chmod +x programs/glusterfsd");
  BOOST_TEST(
      refusal(room, "cn[1-3]", "ram=32M").contains("cn2: the storage daemon has ended: no way"));
  BOOST_TEST(room.leftovers() == "");
  BOOST_TEST(room.health_of("cn[1-3]") == "up admindown up");
  BOOST_TEST(cause_of(room, room.await_event("node.health"))["type"].text() == "scratch.failed");
  room.muster("health up cn2");

  room.dir.write("programs/glusterfsd", "#!/bin/sh\nexec sleep 60\n");
  const auto starting = room.spawn(room.command(0, "muster scratch up 8 cn[1-3] --uid 1"), "up");
  wait_until("it is starting", [&] { return room.state_of("8") == "starting"; });
  room.muster("scratch down 8");
  BOOST_TEST(starting->wait(std::chrono::minutes{1}).value_or(0) == 1);
  BOOST_TEST(content_of(room.dir / "up.err").contains("has cancelled the start"));
  BOOST_TEST(room.on(1, "grep -a 'slee[p].60' /proc/[0-9]*/cmdline").output + room.leftovers() ==
             "");
  room.must(0, "rm programs/glusterfsd");

  room.must(3, "umount disk");
  BOOST_TEST(refusal(room, "cn[1-3]", "disk").contains("root file system") ==
             (room.must(0, "stat -c %d .") == room.must(0, "stat -c %d /")));
  room.muster("health up cn3");

  // It reaches the hub, and no other node.
  room.must(1, "ip route add prohibit 192.0.2.12; ip route add prohibit 192.0.2.13");
  refusal(room, "cn[1-3]", "ram=32M");
  BOOST_TEST(room.health_of("cn[1-3]") == "admindown up up");
  BOOST_TEST(room.leftovers() == "");
}

BOOST_AUTO_TEST_CASE(data_is_staged_as_the_user_and_kept_if_it_cannot_be_staged_out) {
  if (!can_run())
    return;
  node_room room{3, "keep = '3s'\n"};
  room.must(0, room.as(user,
                       "mkdir -p home/in/a/b; cd home/in; chmod 775 a; ln -s /etc/shadow link; "
                       "for n in $(seq 20); do echo $n >a/b/$n; done"));
  room.must(0, "mkdir home/closed; mkdir -m 700 home/private");
  BOOST_TEST(refusal(room, "cn1", "in=" + room.dir / "home/private").contains("Permission denied"));

  const auto mount = up(room, "1", "cn[1-3]",
                        fmt::format("ram=32M,in={0}/in,out={0}/closed/out", room.dir / "home"));
  room.must(2, room.as(user, "diff -r --no-dereference home/in " + mount + "; echo new >" + mount +
                                 "/a/result"));
  const auto ended = room.attempt("scratch down 1");
  BOOST_TEST(ended.status == 1);
  BOOST_TEST(ended.errors.contains("the data is kept in " + mount));
  room.must(0, fmt::format("chown {} home/closed", user));
  room.muster("scratch down 1");
  BOOST_TEST(
      room.must(
          0,
          "cd home/closed/out; stat -c %u a/result; ls a/b | wc -l; readlink link; stat -c %a a") ==
      "4001\n20\n/etc/shadow\n775");
  BOOST_TEST(room.leftovers() == "");

  // What a dead server had is missing, so the copy does not count, and in time the data goes.
  up(room, "2", "cn[1-3]", "ram=32M,out=" + room.dir / "home/out");
  room.must(2, "kill -9 " + room.pid_of("2", "storage"));
  BOOST_TEST(room.await_event("scratch.server_lost")["subject"].text() == "x1000c0s0b0n1");
  BOOST_TEST(room.attempt("scratch down 2").errors.contains("the data is kept"));
  room.await_clean();
  BOOST_TEST(room.health_of("cn[1-3]") == "up up up");
}

BOOST_AUTO_TEST_CASE(data_is_kept_if_any_node_that_stages_out_is_cut_off_from_a_server) {
  if (!can_run())
    return;
  node_room room{3};
  const auto mount = up(room, "1", "cn[1-3]", "ram=32M,storage=2,out=" + room.dir / "home/out");
  room.must(1, room.as(user, "cd " + mount + "; for n in $(seq 60); do echo $n >$n; done"));
  room.must(3, "ip route add prohibit 192.0.2.12");
  wait_until("cn3 misses files, with no error", [&] {
    const auto listed = room.on(3, "ls " + mount);
    return listed.status == 0 && std::ranges::count(listed.output, '\n') < 60;
  });
  BOOST_TEST(room.attempt("scratch down 1").errors.contains("the data is kept"));
  room.must(3, "ip route delete prohibit 192.0.2.12");
  BOOST_REQUIRE(room.state_of("1") == "kept");
  // The server is in reach, and the client has yet to find that out.
  room.muster("scratch down 1");
  BOOST_TEST(room.must(0, "ls home/out | wc -l") == "60");
  BOOST_TEST(room.leftovers() == "");
}

BOOST_AUTO_TEST_CASE(data_is_kept_if_a_server_goes_and_returns_during_the_copy) {
  if (!can_run())
    return;
  node_room room{2};
  const auto mount = up(room, "1", "cn[1-2]", "ram=32M,out=" + room.dir / "home/out");
  room.must(1, room.as(user, "cd " + mount + "; for n in $(seq 60); do echo $n >$n; done"));
  // The copies wait for as long as this brick stands still.
  room.must(1, "kill -STOP " + room.pid_of("1", "storage"));
  const auto ending = room.spawn(room.command(0, "muster scratch down 1"), "down");
  wait_until("cn2 copies", [&] {
    return room.on(2, "grep -aq 'stag[e].--uid' /proc/[0-9]*/cmdline").status == 0;
  });
  const auto link = [&] {
    return room.must(2, "awk '$3 ~ /^0B0200C0:/ && $4 == \"01\" { print $10 }' /proc/net/tcp");
  };
  const auto first = link();
  wait_until("its client has given the brick up", [&] { return link() != first; });
  room.must(1, "kill -CONT " + room.pid_of("1", "storage"));
  BOOST_TEST(ending->wait(std::chrono::minutes{1}).value_or(0) == 1);
  BOOST_TEST(content_of(room.dir / "down.err").contains("out of reach for a part of it"));
  room.muster("scratch down 1");
  BOOST_TEST(room.must(0, "ls home/out | wc -l") == "60");
}

BOOST_AUTO_TEST_CASE(a_mirror_that_has_lost_a_server_is_staged_out_whole) {
  if (!can_run())
    return;
  node_room room{2};
  const auto mount = up(room, "1", "cn[1-2]", "ram=32M,mirror,out=" + room.dir / "home/out");
  room.must(1, room.as(user, "cd " + mount + "; for n in $(seq 60); do echo $n >$n; done"));
  room.must(2, "kill -9 " + room.pid_of("1", "storage"));
  room.await_event("scratch.server_lost");
  room.muster("scratch down 1");
  BOOST_TEST(room.must(0, "ls home/out | wc -l") == "60");
}

BOOST_AUTO_TEST_CASE(a_scratch_that_is_newer_than_a_restored_backup_stays_until_a_person_goes_on) {
  if (!can_run())
    return;
  node_room room{2};
  room.muster("backup " + room.dir / "copy");
  const auto mount = up(room, "1", "cn[1-2]", "ram=32M");
  room.must(1, room.as(user, "echo work >" + mount + "/file"));
  room.stop_hub(SIGTERM);
  std::filesystem::remove_all(room.dir / "hub/store");
  room.muster("restore " + room.dir / "copy");
  room.restart_hub();
  wait_until("both nodes have told of it", [&] {
    const auto log = content_of(room.dir / "hub.err");
    return log.find("which the backup lacks") != log.rfind("which the backup lacks");
  });
  BOOST_TEST(room.must(2, "cat " + mount + "/file") == "work");
  room.muster("queue resume");
  room.await_clean();
}

BOOST_AUTO_TEST_CASE(ports_in_use_are_passed_over_and_an_unknown_scratch_is_collected) {
  if (!can_run())
    return;
  node_room room{2};
  const auto squatter = room.spawn(
      room.command(2,
                   "exec python3 -c \"import socket, time; s = socket.create_server(('', 21003)); "
                   "open('listening', 'w'); time.sleep(60)\""),
      "squatter");
  wait_until("it listens", [&] { return std::filesystem::exists(room.dir / "listening"); });
  up(room, "1", "cn[1-2]", "ram=32M");
  BOOST_TEST(room.json("scratch list").items().at(0)["port"].integer() == 21016);

  // A record of a process id that has passed to another, and things that are not ours.
  room.kill_agent(1);
  room.must(1,
            "d=local/state/scratch/7@1; mkdir -p $d disk/muster-x1000c0s0b0n0-7@1; "
            "install -d -o 4002 disk/muster-x1000c0s0b0n0-8@1;"
            "{ cat /proc/sys/kernel/random/boot_id; awk '{ $22 = 1; print }' /proc/" +
                room.pid_of("1", "storage") + "/stat; } >$d/storage.pid");
  room.start_agent(1);
  BOOST_TEST(room.await_event("scratch.collected")["data"]["job"].text() == "7");
  room.must(1, "test -d disk/*-8@1; kill -0 " + room.pid_of("1", "storage"));
  room.muster("scratch down 1");
  BOOST_TEST(room.leftovers() == "");
}

BOOST_AUTO_TEST_SUITE_END()
