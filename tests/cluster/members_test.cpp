#include <csignal>
#include <filesystem>

#include "runtime/cluster/etcd.hpp"
#include "runtime/http/fetch.hpp"
#include "runtime/http/server.hpp"
#include "tests/cluster/cluster_room.hpp"
#include "tests/console/programs.hpp"

using namespace muster;
using namespace muster::test;

namespace {

struct fixture : cluster_room {
  fixture() { start_cluster(); }

  finished try_to_join(const std::string& folder, const std::string& file) {
    return run({"musterd", "--data", dir / folder, "--listen", "127.0.0.1:0", "--join", file});
  }

  std::size_t count_of(const std::string& type) {
    return std::ranges::count_if(events(), [&](const value& one) { return one["type"] == type; });
  }
};

}  // namespace

BOOST_AUTO_TEST_SUITE(members_test)

BOOST_FIXTURE_TEST_CASE(a_worker_serves_its_cabinet_and_its_loss_harms_no_node, fixture) {
  const value controllers = json("controllers").items().size();
  muster("image add " + dir.write("kernel", std::string(3 << 20, 'k')) + " --name kernel");
  muster("boot set --default --kernel kernel --yes");
  join("w1", "worker");
  join("w2", "worker");
  BOOST_TEST(member("w1")["cabinets"].text() == "x1000");
  await_member("w1", "agents", 32);
  await_member("w1", "actors", controllers);
  const auto own = parse_json(content_of(dir / "w1/client.json")).value();

  const auto script_url = client_info()["boot"].text() + "/boot/script?name=cn1";
  std::string script;
  wait_until("it has the image", [&] {
    script = http::fetch({.url = script_url}).value().body;
    return script.contains(own["boot"].text());
  });
  const auto image_url =
      script.substr(script.find(own["boot"].text()), own["boot"].text().size() + 72);
  BOOST_TEST(http::fetch({.url = image_url}).value().body == content_of(dir / "kernel"));

  // With the worker frozen, nothing reaches a controller until its cabinet has moved.
  const auto serial = serial_at("x1000c0s0b0n0d3");
  process_of("w1").signal(SIGSTOP);
  sim("move x1000c0s0b0n0d3 x1000c0s4b0n0d12");
  muster("rescan");
  BOOST_TEST(member("w2")["cabinets"].text() == "x1000");
  BOOST_TEST(where(serial) == "x1000c0s4b0n0d12");
  process_of("w1").signal(SIGCONT);
  await_member("w1", "up", true);
  await_member("w2", "agents", 32);
  await_member("w2", "actors", controllers);
  BOOST_TEST(member("w1")["actors"].integer() == 0);

  muster("cluster pin w1 x1000");
  await_member("w1", "agents", 32);
  await_member("w1", "actors", controllers);
  await_member("w2", "actors", 0);
  muster("credentials rotate cn1 --yes");
  process_of("w1").signal(SIGKILL);
  muster("rescan");
  BOOST_TEST(attempt("health run @all").status == 0);
  BOOST_TEST(count_of("agent.silent") + count_of("node.health") +
                 count_of("controller.unreachable") ==
             0U);

  sim("fail-check cn7 Alps");
  attempt("health run cn7");
  await_why("cn7", "was done");
  sim("kill-agent cn9");
  wait_until("its silence is noticed", [&] { return node("cn9")["state"] == "Standby"; });
  BOOST_TEST(!content_of(dir / "hub.err").contains("has failed"));
  BOOST_TEST(attempt("cluster pin w2 cn1").errors.contains("whole cabinets"));
}

BOOST_FIXTURE_TEST_CASE(a_commit_before_the_workers_are_back_strands_no_actor, fixture) {
  join("w1", "worker");
  process_of("w1").signal(SIGKILL);
  restart_hub(SIGTERM);
  attempt("credentials set --factory --user root", {"MUSTER_PASSWORD=Factory-Secret"});
  start_member("w1");
  await_member("w1", "actors", json("controllers").items().size());
  muster("rescan");
}

BOOST_FIXTURE_TEST_CASE(a_rotation_outlasts_a_move_of_its_actor, fixture) {
  join("w1", "worker");
  join("w2", "worker");
  sim("slow x1000 200");
  const auto rotation = spawn({"muster", "credentials", "rotate", "@all", "--yes"}, "rotate");
  wait_until("passwords are being set", [&] { return member("w1")["calls"].integer() > 0; });
  muster("cluster pin w2 x1000");
  BOOST_TEST(rotation->wait(std::chrono::minutes{2}).value_or(-1) == 0,
             content_of(dir / "rotate.err"));
  BOOST_TEST(count_of("controller.refused") == 0U);
}

BOOST_FIXTURE_TEST_CASE(strangers_and_those_who_were_removed_are_refused, fixture,
                        *needs("/usr/bin/openssl")) {
  join("w1", "worker");
  BOOST_TEST(try_to_join("copy", dir / "w1.json").errors.contains("has been used already"));
  muster("cluster invite late --role worker --valid 1ms --out " + dir / "late.json");
  BOOST_TEST(try_to_join("late", dir / "late.json").errors.contains("expired"));
  BOOST_TEST(
      try_to_join("junk", dir.write("junk.json", "{}")).errors.contains("not an invitation"));
  BOOST_TEST(attempt("cluster invite w1 --role worker --out " + dir / "again")
                 .errors.contains("a member already"));

  const auto address =
      parse_json(content_of(dir / "w1.json")).value()["member"]["hubs"].items().at(0).text();
  int peers = 0;
  const auto is_let_in = [&](const std::string& options) {
    // The hub speaks first, to a peer whose certificate it takes.
    const auto name = fmt::format("peer{}", ++peers);
    const auto peer = spawn({"/bin/sh", "-c",
                             fmt::format("cd {}; exec openssl s_client -quiet -connect {} {}",
                                         dir.path(), address, options)},
                            name);
    const auto has_heard = [&] { return !content_of(dir / (name + ".out")).empty(); };
    wait_until("it is let in or refused", [&] { return peer->wait({}) || has_heard(); });
    return has_heard();
  };
  run({"/bin/sh", "-c",
       "cd " + dir.path() +
           "; openssl req -x509 -newkey ed25519 -nodes -subj /CN=w1 -keyout other.key -out "
           "other.pem"});
  const std::string as_member =
      "-cert w1/cluster/cert.pem -cert_chain w1/cluster/cert.pem -key w1/cluster/key.pem";
  BOOST_TEST(is_let_in(as_member));
  BOOST_TEST(!is_let_in(""));
  BOOST_TEST(!is_let_in("-cert other.pem -key other.key"));
  muster("rescan");
  BOOST_TEST(count_of("member.down") == 0U, "a refusal ends no other link");

  muster("cluster remove w1");
  BOOST_TEST(process_of("w1").wait(std::chrono::minutes{1}).value_or(0) == 1);
  BOOST_TEST(content_of(dir / "w1.err").contains("removed"));
  BOOST_TEST(!is_let_in(as_member));
  BOOST_TEST(try_to_join("w1", dir / "w1.json").errors.contains("has been removed"));
  join("w1", "worker");
}

BOOST_FIXTURE_TEST_CASE(without_etcd_a_person_promotes_and_the_old_hub_returns_as_a_standby,
                        fixture) {
  muster("image add " + dir.write("kernel", "a kernel") + " --name before");
  join("spare", "standby");
  muster("image add " + dir.write("initrd", "an initrd") + " --name after");
  const words there{"MUSTER_DATA=" + dir / "spare"};
  BOOST_TEST(attempt("cluster promote --yes", there).errors.contains("the hub is still running"));
  muster("health down cn1 --reason last");
  hub->signal(SIGKILL);
  BOOST_TEST(attempt("cluster promote", there).status != 0);
  wait_until("it is promoted", [&] { return attempt("cluster promote --yes", there).status == 0; });
  BOOST_TEST(node("cn1")["health"].text() == "admindown");
  BOOST_TEST(attempt("image verify").status == 0);
  BOOST_TEST(json("image list").items().size() == 2U);
  BOOST_TEST(attempt("rescan").status == 0, "it can read the passwords");
  wait_until("the agents have come", [&] { return json("agent activity")["connected"] == 32; });

  start_member("hub");
  await_member("hub", "in_step", true);
  BOOST_TEST(member("spare")["role"].text() == "hub");
  BOOST_TEST(events().back()["epoch"].integer() == 2);
}

BOOST_FIXTURE_TEST_CASE(a_suspect_window_and_a_scratch_go_on_under_the_new_hub, fixture) {
  join("spare", "standby");
  const auto metrics =
      http::fetch({.url = client_info()["url"].text() + "/metrics",
                   .headers = {"Authorization: Bearer " + client_info()["token"].text()}});
  BOOST_TEST(metrics.value().body.contains(
      "muster_member_in_step{member=\"spare\",role=\"standby\"} 1\n"));
  dir.write("checks.conf", "suspectend: 600\nMemory: Admindown 10 20 1 100\n");
  muster("health reload");
  muster("scratch up 7 cn[1-4] --uid 1000");
  sim("fail-check cn9 Memory");
  attempt("health run cn9");

  hub->signal(SIGKILL);
  wait_until("it is promoted", [&] {
    return attempt("cluster promote --yes", {"MUSTER_DATA=" + dir / "spare"}).status == 0;
  });
  wait_until("the agents have come", [&] { return json("agent activity")["connected"] == 32; });
  BOOST_TEST(node("cn9")["health"].text() == "suspect");
  sim("heal cn9");
  wait_until("a retry has passed", [&] { return node("cn9")["health"] == "up"; });
  BOOST_TEST(json("scratch list").items().at(0)["state"].text() == "ready");
  muster("scratch down 7 --yes");
  wait_until("it is gone", [&] { return json("scratch list").items().empty(); });
}

BOOST_FIXTURE_TEST_CASE(controllers_that_announce_themselves_to_a_worker_are_found, cluster_room) {
  start_hub("[cluster]\nname = 'hub'\n");
  join("w1", "worker");
  attempt("credentials set --factory --user root", {"MUSTER_PASSWORD=Factory-Secret"});
  muster("plan import " + dir.write("plan.toml", usual_plan));
  start_sim({"--announce", parse_json(content_of(dir / "w1/client.json")).value()["ssdp"].text()});
  wait_until("all are on", [&] { return json("status")["states"]["On"] == 8; });
}

BOOST_AUTO_TEST_CASE(a_read_does_not_wait_for_an_etcd_whose_machine_is_dead) {
  std::vector<http::responder> unanswered;
  const auto dead = http::server::start({.handle = [&](auto&&, const http::responder& respond) {
                      unanswered.push_back(respond);
                    }}).value();
  const auto alive = http::server::start({.handle = [](auto&&, const http::responder& respond) {
                       respond({.body = R"({"responses": [{}]})"});
                     }}).value();
  const std::chrono::seconds patience{8};
  const cluster::etcd both{{fmt::format("http://127.0.0.1:{}", dead->port()),
                            fmt::format("http://127.0.0.1:{}", alive->port())},
                           "",
                           patience};
  const auto began = std::chrono::steady_clock::now();
  BOOST_TEST(both.read({"key"}).has_value());
  BOOST_CHECK(std::chrono::steady_clock::now() < began + patience);
}

BOOST_AUTO_TEST_SUITE_END()
