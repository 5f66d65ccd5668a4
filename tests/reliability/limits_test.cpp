// Each limit of docs/limits.md that a caller can reach quickly, at it and just past it.
#include <csignal>
#include <deque>
#include <filesystem>
#include <set>

#include <boost/test/unit_test.hpp>

#include "messages/address.hpp"
#include "messages/codec.hpp"
#include "messages/machine_report.hpp"
#include "messages/text.hpp"
#include "runtime/process/system.hpp"
#include "runtime/zmq/agent_socket.hpp"
#include "tests/reliability/capped_hub.hpp"

using namespace muster;
using namespace muster::test;

namespace {

struct limit {
  const char* what;
  std::size_t most;
  /// "METHOD PATH".
  std::string_view route;
  std::function<std::string(std::size_t)> body;
  /// Of the refusal.
  std::string_view words;
};

/// The line for each number from 1 to the size.
std::function<std::string(std::size_t)> numbered(std::string_view line) {
  return [line](std::size_t size) {
    std::string text;
    for (std::size_t index = 1; index <= size; ++index)
      text += fmt::format(fmt::runtime(line), index, index + 1);
    return text;
  };
}

std::string chain_of_entities(std::size_t size) {
  return fmt::format("Root=e1\nEntity=e[1-{}] Type=Hall\n", size) +
         numbered("Entity=e{} Enclosed=e{}\n")(size - 1);
}

struct fixture : capped_hub {
  static void check_refusal(const limit& one, const http_reply& reply) {
    BOOST_TEST((reply.status / 100 == 4 && reply.body.contains(one.words)),
               one.what << ", past it: " << reply.status << " " << reply.body.substr(0, 300));
  }

  agent_identity enroll_cn1() {
    muster("agent enroll cn1 --out " + dir / "ids");
    return read_identity(content_of(dir / "ids/cn1.json")).value();
  }
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(limits_test, fixture)

BOOST_AUTO_TEST_CASE(a_size_is_taken_at_its_limit_and_refused_past_it) {
  muster("agent enroll cn1 --out " + dir / "ids");
  const auto* check_csv = "POST /plan/check?format=csv";
  const auto* load_layout = "PUT /layouts?name=trial&dry_run=true";
  const std::vector<limit> limits{
      {"a JSON body", 16 * mib, "POST /queue/resume",
       [](std::size_t size) { return "{}" + std::string(size - 2, ' '); },
       "at most 16777216 bytes"},
      {"a reason", 256, "POST /locks", with(R"({"set": "cn8", "reason": "*"})"), "256"},
      {"an owner", 64, "POST /health/down", with(R"({"set": "cn1", "reason": "r", "owner": "*"})"),
       "64"},
      {"a token's name", 64, "POST /tokens", with(R"({"name": "*"})"), "64"},
      {"a password", 256, "PUT /credentials",
       with(R"({"kind": "site", "user": "u", "password": "*"})"), "256"},
      {"a chunk", 1'000'000, "POST /power",
       with(R"({"set": "cn1", "action": "on", "dry_run": true, "chunk": *})", number), "1000000"},
      {"a stagger", 86'400, "POST /power",
       with(R"({"set": "cn1", "action": "on", "dry_run": true, "stagger": "*s"})", number),
       "24 hours"},
      {"a kernel's parameters", 4096, "PUT /boot",
       with(R"({"default": true, "kernel": "http://localhost/k", "params": "*"})"), "4096"},
      {"a kernel's URL", 2048, "PUT /boot",
       with(R"({"default": true, "kernel": "http://localhost/*"})",
            [](auto size) { return letters(size - 17); }),
       "2048"},
      {"a command's time", 3600, "POST /exec",
       with(R"({"set": "cn1", "command": ["true"], "dry_run": true, "timeout": "*s"})", number),
       "hour"},
      {"a request's partition", 64, "POST /queue",
       with(R"({"set": "cn1", "actions": "reboot", "dry_run": true, "partition": "*"})"), "64"},
      {"a request's steps", 64, "POST /queue",
       with(R"({"set": "cn1", "dry_run": true, "actions": "*halt"})",
            [](auto size) { return repeated("halt,", size - 1); }),
       "64"},
      {"a job's id", 64, "POST /queue",
       with(R"({"set": "cn1", "actions": "reboot", "dry_run": true, "job": "*"})"), "job"},
      {"a scratch's options, which count with the default ram=1G", 4096 - 7, "POST /scratch",
       with(R"({"set": "cn1", "job": "1", "uid": 1000, "dry_run": true, "spec": "in=/*"})",
            [](auto size) { return letters(size - 4); }),
       "4096"},
      {"a webhook's name", 64, "POST /webhooks",
       with(R"({"name": "*", "url": "http://127.0.0.1:9/", "topics": "none"})"), "64"},
      {"a member's name", 64, "POST /cluster/invite", with(R"({"name": "*", "role": "worker"})"),
       "64"},
      {"an invitation's days", 30, "POST /cluster/invite",
       with(R"({"name": "w", "role": "worker", "valid": "*d"})", number), "30"},
      {"a group's name", 100, check_csv, with("xname,groups\nx1c0s0b0n0,*\n"), "100"},
      {"a host name", 253, check_csv, with("xname,name\nx1c0s0b0n0,*\n"), "name"},
      {"a label", 4096, check_csv, with("xname,label:a\nx1c0s0b0n0,*\n"), "4096"},
      {"title rows and the header", 100, check_csv,
       with("*xname\nx1c0s0b0n0\n", [](auto size) { return repeated("Plan\n", size - 1); }), ""},
      {"a grace time", 86'400, "POST /power",
       with(R"({"set": "cn1", "action": "off", "dry_run": true, "grace": "*s"})", number),
       "24 hours"},
      {"a command", 64 << 10, "POST /exec",
       with(R"({"set": "cn1", "dry_run": true, "command": ["*"]})",
            [](auto size) { return letters(size - 4); }),
       "65536"},
      {"a layout's levels", 1000, load_layout, chain_of_entities, "1000 levels"},
      {"a layout's keys", 1024, load_layout,
       with("Root=top\nEntity=top Type=Hall\n*", numbered("Key=k{} Type=long\n")), "1024 keys"},
      {"a layout's types", 1024, load_layout,
       [](std::size_t size) {
         return fmt::format("Root=top\nEntity=top Type=Hall Enclosed=e[1-{}]\n", size - 1) +
                numbered("Entity=e{0} Type=t{0}\n")(size - 1);
       },
       "1024"},
      {"an entity's name", 255, load_layout,
       [](std::size_t size) {
         return fmt::format("Root={0}\nEntity={0} Type=Hall", letters(size));
       },
       "name"},
      {"a layout's value", 64 << 10, load_layout,
       with("Key=k Type=string\nRoot=top\nEntity=top Type=Hall k=\"*\""), "65536"},
      {"a sheet's columns", 16'384, check_csv,
       with("xname\nx1c0s0b0n0*\n", [](auto size) { return repeated(",", size - 1); }), "16384"}};
  for (const auto& one : limits) {
    const auto taken = call(one.route, one.body(one.most));
    BOOST_TEST(taken.status == 200U, one.what << ", at the limit: " << taken.body.substr(0, 300));
    check_refusal(one, call(one.route, one.body(one.most + 1)));
  }
}

BOOST_AUTO_TEST_CASE(a_count_is_reached_and_not_passed) {
  muster("queue pause");
  const std::vector<limit> limits{
      {"holds of a node", 64, "POST /health/down",
       with(R"({"set": "cn1", "reason": "r", "owner": "o*"})", number), "64 holds"},
      {"webhooks", 32, "POST /webhooks",
       with(R"({"name": "w*", "url": "http://127.0.0.1:9/", "topics": "none"})", number),
       "32 webhooks"},
      {"members, of which the hub is one", 1023, "POST /cluster/invite",
       with(R"({"name": "w*", "role": "worker"})", number), "1024 members"},
      {"requests of a node", 32, "POST /queue",
       with(R"({"set": "cn2", "actions": "*reboot"})",
            [](auto size) { return repeated("halt,", size); }),
       "32 requests"}};
  for (const auto& one : limits) {
    for (std::size_t count = 0; count < one.most; ++count)
      BOOST_REQUIRE_EQUAL(call(one.route, one.body(count)).status, 200U);
    check_refusal(one, call(one.route, one.body(one.most)));
  }
}

BOOST_AUTO_TEST_CASE(a_short_text_that_stands_for_too_much_is_refused) {
  const std::vector<limit> limits{
      {"JSON's depth", 64, "POST /plan/add",
       with(R"({"row": *})", [](auto size) { return repeated("[", size) + repeated("]", size); }),
       "JSON"},
      {"names in a set", 4'000'000, "POST /locks", with(R"({"set": "cn[1-*]"})", number),
       "4000000"},
      {"numbers in a set", 1 << 22, "POST /locks",
       with(R"({"set": "cn[1-*/2]"})", [](auto size) { return number(2 * size); }), "4194304"},
      {"a name in a set", 1024, "POST /locks", with(R"({"set": "*"})"), "1024"},
      {"a plan's locations", 1'000'000, "POST /plan/check?format=toml",
       with("[[nodes]]\nxname = 'x1c0s0b0n[1-*]'", number), "1000000"},
      {"digits of a number", 18, "POST /locks",
       with(R"({"set": "cn[1-*]"})", [](auto size) { return repeated("1", size); }), "18"},
      {"a layout's entities", 4'000'000, "PUT /layouts?name=trial",
       with("Root=e1\nEntity=e[1-*] Type=Hall", number), "4000000"},
      {"a key's parts", 256, "POST /plan/check?format=toml",
       with("a* = 1", [](auto size) { return repeated(".a", size); }), "256"}};
  for (const auto& one : limits)
    check_refusal(one, call(one.route, one.body(one.most + 1)));
  BOOST_TEST(client.call("GET", "/nodes?set=" + letters(64 << 10)).value().status == 431U);
  BOOST_TEST(call("PUT /layouts?name=" + letters(65), "").body.contains("cannot name a layout"));
  const auto socket = connect_to(api(), SOCK_STREAM);
  say(socket, fmt::format("PUT /api/v1/plan HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer {}\r\n"
                          "Content-Length: {}\r\n\r\n",
                          client.hub["token"].text(), 256 * mib + 1));
  std::string status(12, ' ');
  BOOST_REQUIRE(::recv(socket.get(), status.data(), status.size(), MSG_WAITALL) > 0);
  BOOST_TEST(status == "HTTP/1.1 413");
}

BOOST_AUTO_TEST_CASE(a_file_is_taken_at_its_limit_and_refused_past_it) {
  const auto file = dir / "trial.conf";
  const auto settings = dir.write("trial.toml", "[remediation]\nactions = 'trial.conf'");
  const auto padded = [](const std::string& line) {
    return [line](std::size_t size) {
      return line + repeated(std::string(1023, '#') + "\n", 1025).substr(0, size - line.size());
    };
  };
  const words as_settings{"musterd", "--check-config", "--config", file};
  const words as_actions{"musterd", "--check-config", "--config", settings};
  const words as_checks{"muster", "health", "lint", file};
  const std::vector<std::tuple<std::size_t, words, std::function<std::string(std::size_t)>>> limits{
      {mib, as_settings, padded("")},
      {mib, as_actions, padded("[a]\ncommand: true\n")},
      {64 << 10, as_actions, with("[a]\ncommand: *\n")},
      {30 * 86'400, as_actions, with("[a]\ncommand: true\ntimeout: *\n", number)},
      {mib, as_checks, padded("Memory: Log 20 30 30 1\n")},
      {7 * 86'400, as_checks, with("Memory: Log 20 * 30 1\n", number)}};
  for (const auto& [most, command, content] : limits) {
    dir.write("trial.conf", content(most));
    const auto taken = run(command);
    BOOST_TEST(taken.status == 0, most << ": " << taken.output << taken.errors);
    dir.write("trial.conf", content(most + 1));
    const auto refused = run(command);
    BOOST_TEST((refused.status == 2 && (refused.output + refused.errors).contains("trial.conf")),
               most << ": " << refused.output << refused.errors);
  }
}

BOOST_AUTO_TEST_CASE(a_file_that_is_too_large_is_not_read) {
  muster("agent enroll cn1 --out " + dir / "ids");
  const auto file = dir.write("large", "");
  const std::vector<std::pair<std::size_t, words>> limits{
      {1024 * mib, {"muster", "fabric", "check", "--from", file}},
      {mib,
       {"muster-agent", "run", "--identity", dir / "ids/cn1.json", "--state", dir / "cn1",
        "--config", file}}};
  for (const auto& [most, command] : limits) {
    std::filesystem::resize_file(file, most + 1);
    const auto refused = run(command);
    BOOST_TEST((refused.status == 2 &&
                refused.errors.contains(fmt::format("large: it has more than {} bytes", most))),
               refused.errors);
  }
}

BOOST_AUTO_TEST_CASE(a_machines_report_is_read_at_its_limit_and_refused_past_it) {
  const auto listener = enroll_cn1().dumps;
  const auto send = [&](std::size_t size) {
    auto body =
        to_json(to_value(machine_report{.mac = "02:00:00:00:00:0a", .boot = "0123456789abcdef"}));
    body.resize(size, ' ');
    return http::fetch({.method = "POST",
                        .url = fmt::format("https://{}{}", listener.hub, report_path),
                        .body = body,
                        .pin = listener.pin})
        .value();
  };
  BOOST_TEST(send(256 << 10).body.contains("expects no such boot"));
  const auto refused = send((256 << 10) + 1);
  BOOST_TEST((refused.status == 413U && refused.body.contains("262144")), refused.body);
}

BOOST_AUTO_TEST_CASE(an_agents_message_is_read_at_its_limit_and_ends_the_link_past_it) {
  const link_context links;
  const auto link = agent_socket::open(links, enroll_cn1()).value();
  const auto await_new_link = [&] {
    wait_until("the hub asks for a hello", [&] {
      const auto frame = link->receive();
      return frame && decode<hub_message>(*frame).value().introduce;
    });
  };
  // The hub counts the rubbish that it has read.
  const auto read = [&] { return json("agent activity")["refused"]["malformed"].integer(); };
  await_new_link();
  BOOST_REQUIRE(link->send(letters(mib)));
  wait_until("it has been read", [&] { return read() == 1; });
  BOOST_REQUIRE(link->send(letters(mib + 1)));
  await_new_link();
  BOOST_TEST(read() == 1);
}

BOOST_AUTO_TEST_CASE(the_oldest_hook_that_waits_for_the_hub_gives_way) {
  enroll_cn1();
  stop_hub(SIGTERM);
  const auto agent = spawn(
      {"muster-agent", "run", "--identity", dir / "ids/cn1.json", "--state", dir / "cn1"}, "agent");
  const auto is_kept = [&](int job) {
    return run({"muster-agent", "hook", "prolog", "--state", dir / "cn1"},
               {fmt::format("SLURM_JOB_ID={}", job), "SLURM_JOB_UID=1000"})
        .errors.contains("the hub is out of reach");
  };
  wait_until("the agent listens", [&] { return is_kept(1); });
  BOOST_REQUIRE(cap_memory(agent->pid()));
  for (int job = 2; job <= 201; ++job)
    BOOST_REQUIRE(is_kept(job));
  start_hub();
  std::set<std::string> jobs;
  wait_until("the hub has heard the rest", [&] {
    const auto listed = json("jobs cn1");
    for (const auto& job : listed.items())
      jobs.insert(job["id"].text());
    return jobs.size() >= 200;
  });
  BOOST_TEST(!jobs.contains("1"));
}

BOOST_AUTO_TEST_CASE(events_come_a_page_at_a_time) {
  plan_2000_nodes();
  for (std::size_t round = 1; round <= 51; ++round)
    hold_all(round);
  const auto page = [&](std::size_t since) {
    return parse_json(call(fmt::format("GET /events?since={}&limit=100001", since), "").body)
        .value();
  };
  BOOST_TEST(page(0).items().size() == 100'000U);
  BOOST_TEST(page(100'000).items().at(0)["seq"].integer() == 100'001);

  auto socket = socket_of(zmq::socket_type::req);
  socket.connect(stream()["replay"].text());
  socket.send(zmq::buffer(encode(value{value::object{{"since", 0}}})));
  zmq::message_t frame;
  std::size_t frames = 1;
  while (socket.recv(frame) && frame.more())
    ++frames;
  BOOST_TEST(frames == 1 + 2 * 1000U);
}

BOOST_AUTO_TEST_CASE(the_oldest_link_to_the_console_gives_way) {
  const auto is_usable = [&](const std::string& secret) {
    auto browser = client;
    browser.hub.set("token", secret);
    return browser.call("POST", "/console/session", "{}").value().status == 200;
  };
  words secrets(257);
  for (auto& secret : secrets) {
    const auto path = parse_json(call("POST /console/link", "{}").body).value()["path"].text();
    secret = path.substr(path.rfind('/') + 1);
  }
  BOOST_TEST(std::ranges::count_if(secrets, is_usable) == 256);
}

BOOST_AUTO_TEST_SUITE_END()
