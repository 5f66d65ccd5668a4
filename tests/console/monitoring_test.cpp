#include <atomic>
#include <csignal>
#include <mutex>

#include "messages/text.hpp"
#include "runtime/http/fetch.hpp"
#include "runtime/http/server.hpp"
#include "tests/console/programs.hpp"
#include "tests/incidents/sick_room.hpp"

using namespace muster;
using namespace muster::test;

namespace {

struct fixture : sick_room {
  http_reply call(const std::string& method, const std::string& path,
                  const std::string& secret = "") {
    return http::fetch(
               {.method = method,
                .url = client_info()["url"].text() + path,
                .headers = secret.empty() ? words{} : words{"Authorization: Bearer " + secret}})
        .value();
  }

  std::string output_of(const words& arguments, const words& environment = {},
                        const std::string& input = "") {
    const auto ran = run(arguments, environment, input);
    BOOST_REQUIRE_MESSAGE(ran.status == 0, arguments[0] << ": " << ran.output << ran.errors);
    return ran.output + ran.errors;
  }
};

/// It refuses everything until it is opened.
struct receiver {
  std::vector<value> events() {
    const std::scoped_lock lock{mutex};
    return got;
  }

  std::mutex mutex;
  std::vector<value> got;
  std::atomic<bool> is_open = false;
  std::unique_ptr<http::server> server =
      http::server::start({.handle = [this](const http_request& request,
                                            const http::responder& respond) {
        if (!is_open || request.headers.at("authorization") != "Bearer sesame")
          return respond({.status = 500});
        const auto body = parse_json(request.body).value();
        const std::scoped_lock lock{mutex};
        std::ranges::copy(body["events"].items(), std::back_inserter(got));
        respond({});
      }}).value();
};

}  // namespace

BOOST_AUTO_TEST_SUITE(monitoring_test)

BOOST_FIXTURE_TEST_CASE(a_link_works_once_and_its_session_is_less_than_its_token, fixture) {
  start_hub();
  const auto token = json("token create ann --role admin")["token"].text();
  const auto member = [&](const std::string& path, const std::string& secret, const char* key) {
    return parse_json(call("POST", "/api/v1/console/" + path, secret).body).value()[key].text();
  };
  const auto link = std::string{split(member("link", token, "path"), '/').back()};
  BOOST_TEST(call("GET", "/api/v1/nodes", link).status == 401U);
  const auto session = member("session", link, "token");
  BOOST_TEST(call("POST", "/api/v1/console/session", link).status == 401U);
  BOOST_TEST(call("POST", "/api/v1/console/session", session).status == 401U);
  BOOST_TEST(call("POST", "/api/v1/queue/pause", session).status == 200U);
  BOOST_TEST(events().back()["by"].text() == "ann");
  for (const auto& [method, path] :
       {std::pair{"GET", "/tokens"}, {"POST", "/console/link"}, {"GET", "/events/stream"}})
    BOOST_TEST(call(method, std::string{"/api/v1"} + path, session).status == 403U);
  BOOST_TEST(!muster("events --json").contains(session));
  muster("token revoke ann");
  BOOST_TEST(call("GET", "/api/v1/nodes", session).status == 401U);

  for (const auto* path : {"/", "/console/main.js", "/healthz", "/readyz"})
    BOOST_TEST(call("GET", path).status == 200U);
  for (const auto* path : {"/metrics", "/console/nothing.js", "/api/v1/room"})
    BOOST_TEST(call("GET", path).status == 401U);
}

BOOST_FIXTURE_TEST_CASE(promtool_takes_the_metrics_and_the_rules, fixture,
                        *needs("/usr/bin/promtool")) {
  start();
  muster("health run @all");
  muster("health down cn[1-3] --reason x");
  const auto text = call("GET", "/metrics", client_info()["token"].text()).body;
  for (const auto* line :
       {"muster_nodes{state=\"Ready\"} 32\n", "muster_nodes_by_health{health=\"admindown\"} 3\n",
        "muster_agents_connected 32\n", "muster_round_seconds_count 1\n",
        "muster_commit_seconds_bucket"})
    BOOST_TEST(text.contains(line), line);
  BOOST_TEST(output_of({"/usr/bin/promtool", "check", "metrics"}, {}, text) == "");
  output_of({"/usr/bin/promtool", "check", "rules", "--lint-fatal",
             source_path("config/examples/alerts.yml")});
}

BOOST_FIXTURE_TEST_CASE(a_webhook_gets_its_topics_in_order_across_refusals_and_a_crash, fixture) {
  receiver far;
  const std::string config = "[log]\nformat = 'json'\nevents = ['node.locked']\n";
  start_hub(config);
  muster("plan import " + dir.write("plan.toml", usual_plan));
  const auto url = fmt::format("http://127.0.0.1:{}/hush", far.server->port());
  BOOST_TEST(
      attempt("webhook add chat " + url + " --topics node.health", {"MUSTER_WEBHOOK_TOKEN=sesame"})
          .status == 0);
  BOOST_TEST(attempt("webhook add bad file:///etc/passwd --topics *").status == 2);
  muster("health down cn[1-8] --reason first");
  muster("lock cn1");
  wait_until("it has tried", [&] { return muster("webhook list").contains("status 500"); });
  wait_until("the lock is logged",
             [&] { return content_of(dir / "hub.err").contains("node.locked"); });
  BOOST_TEST(json_lines(content_of(dir / "hub.err")).back()["event"]["subject"].text() ==
             "x1000c0s0b0n0");
  stop_hub(SIGKILL);
  start_hub(config);
  far.is_open = true;
  muster("health up cn[1-8]");
  wait_until("all have come", [&] { return json("webhook list").items().at(0)["behind"] == 0; });
  auto wanted = events();
  std::erase_if(wanted, [](const value& one) { return one["type"] != "node.health"; });
  BOOST_TEST(wanted.size() == 16U);
  BOOST_CHECK(far.events() == wanted);

  stop_hub(SIGKILL);
  start_hub(config);
  muster("health down cn2 --reason again");
  wait_until("it has gone on", [&] { return far.events().back()["data"]["reason"] == "again"; });
  BOOST_TEST(far.events().size() == 17U);
  BOOST_TEST(!(muster("events") + muster("webhook list --json")).contains("hush"));
}

BOOST_FIXTURE_TEST_CASE(ansible_and_clustershell_read_the_exports_and_text_stays_text, fixture,
                        *needs("/usr/bin/ansible-inventory") * needs("/usr/bin/nodeset")) {
  discover();
  muster("plan add x9c0s0b0n0 name=odd role==1+1 --yes");
  BOOST_TEST(muster("export csv").contains(",'=1+1,"));
  BOOST_TEST(split(muster("export csv cn1 --parts"), '\n').size() == 22U);
  BOOST_TEST(
      muster("export slurm cn[1-8]").starts_with("NodeName=cn[1-8] Sockets=2 CoresPerSocket="));
  const auto inventory = parse_json(run({"/usr/bin/ansible-inventory", "--list", "-i",
                                         dir.write("hosts.yml", muster("export ansible"))},
                                        {"ANSIBLE_HOME=" + dir.path(), "LC_ALL=C.UTF-8"})
                                        .output)
                             .value();
  BOOST_TEST(inventory["blue"]["hosts"].items().size() == 8U);
  BOOST_TEST(inventory["_meta"]["hostvars"]["cn3"]["muster_nid"].integer() == 3);
  dir.write("muster.yaml", muster("export clustershell"));
  dir.write("groups.conf", "[Main]\ndefault: muster\nautodir: " + dir.path() + "\n");
  BOOST_TEST(output_of({"/usr/bin/nodeset", "-f", "@role_compute"},
                       {"CLUSTERSHELL_CFGDIR=" + dir.path()}) == "cn[1-8]\n");
}

BOOST_FIXTURE_TEST_CASE(status_watches_and_the_shells_and_man_take_what_is_made_for_them, fixture,
                        *needs("/usr/bin/zsh") * needs("/usr/bin/groff")) {
  discover();
  const auto watching = spawn({"muster", "status", "--watch"}, "watch");
  const auto await = [&](const char* file, const char* phrase) {
    wait_until(phrase, [&] { return content_of(dir / file).contains(phrase); });
  };
  await("watch.out", "8 up");
  muster("health down cn[1-2] --reason leak");
  await("watch.out", "6 up, 2 admindown");

  const auto complete = [&](const std::string& line) {
    return output_of(
        {"/bin/bash", "-c",
         "PATH=$MUSTER_BIN:$PATH; . <(muster completion bash); COMP_WORDS=(muster " + line +
             "); COMP_CWORD=$((${#COMP_WORDS[@]} - 1)); _muster; echo ${COMPREPLY[*]}"});
  };
  BOOST_TEST(complete("inc") == "incidents\n");
  BOOST_TEST(complete("--json power c") == "cycle cancel\n");
  BOOST_TEST(complete("health down --reason up --o") == "--owner\n");
  BOOST_TEST(complete("power off @b") == "@blue\n");
  BOOST_TEST(complete("why cn3") == "cn3\n");
  BOOST_TEST(output_of({"/usr/bin/zsh", "-fc",
                        "compdef() :; _describe() { print -l ${(P)2} }; . " +
                            dir.write("_muster", muster("completion zsh")) +
                            "; words=(muster incidents ''); CURRENT=3; _muster"})
                 .contains("close:End an incident"));
  muster("manual --out " + dir / "man");
  BOOST_TEST(output_of({"/bin/sh", "-c",
                        "for page in " + dir / "man/*; do groff -man -Tutf8 -ww -z $page; done"}) ==
             "");
  BOOST_TEST(muster("manual power").contains("\\-\\-stagger TIME"));

  stop_hub(SIGKILL);
  await("watch.err", "link to the hub is lost");
}

BOOST_AUTO_TEST_SUITE_END()
