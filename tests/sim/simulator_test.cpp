// A simulated chassis, seen through the real Redfish client and SSDP listener.
#include "tools/sim/simulator.hpp"

#include <condition_variable>
#include <future>
#include <set>

#include <boost/test/unit_test.hpp>

#include "config/plan_file.hpp"
#include "messages/text.hpp"
#include "runtime/http/server.hpp"
#include "runtime/redfish/client.hpp"
#include "runtime/ssdp/listener.hpp"

using namespace muster;
using namespace muster::sim;
using namespace std::chrono_literals;

namespace {

constexpr std::string_view two_blades = R"(
[[cabinets]]
xname = "x1"
controller_base = "127.9.0.1/24"
[[controllers]]
xname = "x1c0b0"
[[nodes]]
xname = "x1c0s[0-1]b0n[0-1]"
name = "cn[1-4]"
[[nodes]]
xname = "x2c0s1b0n0"
)";

template <class T>
std::expected<T, failure> await(const std::function<void(redfish::callback<T>)>& call) {
  const auto answer = std::make_shared<std::promise<std::expected<T, failure>>>();
  call([answer](std::expected<T, failure> done) { answer->set_value(std::move(done)); });
  return answer->get_future().get();
}

/// Lines that other threads report.
class diary {
 public:
  void add(std::string line) {
    const std::scoped_lock guard{lock_};
    lines_.insert(std::move(line));
    changed_.notify_all();
  }
  /// Waits for a line, and takes it out.
  bool gets(const std::string& line) {
    std::unique_lock guard{lock_};
    return changed_.wait_for(guard, 20s, [&] { return lines_.erase(line) > 0; });
  }

 private:
  std::mutex lock_;
  std::condition_variable changed_;
  std::set<std::string> lines_;
};

struct small_room {
  simulator_options options{.design = read_plan(two_blades, "plan.toml", {}).value().content};
  std::unique_ptr<simulator> running = simulator::start(options).value();
  redfish::client caller{{.connect_timeout = 2s, .retry_pause = 1ms}};
  diary heard;

  result<value> attempt(std::string_view line, bool flag = false) const {
    const auto words = split(line, ' ');
    return run_remotely(running->description()["control"].text(),
                        {std::string{words[0]}, {words.begin() + 1, words.end()}, flag});
  }
  value run(std::string_view line, bool flag = false) const { return attempt(line, flag).value(); }

  /// With the pin that it shows now, if it answers.
  redfish::target target_of(std::string_view xname, const std::string& password = "factory") {
    redfish::target to{.logins = {{"root", password}}};
    const auto listed = run("list");
    for (const auto& each : listed.items())
      if (each["xname"].text() == xname)
        to.origin = each["url"].text();
    const auto shown =
        await<redfish::certificate>([&](auto done) { caller.contact(to, std::move(done)); });
    to.pin = shown ? shown->pin : "";
    return to;
  }
  std::expected<observation, failure> walk(const redfish::target& to) {
    return await<observation>([&](auto done) { caller.walk(to, std::move(done)); });
  }
  observation walk(std::string_view xname) { return walk(target_of(xname)).value(); }

  /// Of a part of a node, such as x1c0s0b0n1 and d3.
  std::string serial_at(std::string_view node, std::string_view location) {
    const auto seen = walk(node.substr(0, node.size() - 2));
    for (const auto& each : seen.nodes.at(node.back() - '0').contents.found.parts)
      if (each.location == location)
        return each.serial;
    return "none";
  }
  std::string slots() {
    std::vector<std::string> present;
    for (const auto& slot : walk("x1c0b0").slots)
      if (slot.present)
        present.push_back(slot.location);
    return join(present, " ");
  }
  std::unique_ptr<ssdp::listener> listen(std::vector<std::string> targets) {
    const auto note = [this](const std::vector<announcement>& batch) {
      for (const auto& said : batch)
        heard.add(fmt::format("{} from {}", said.alive ? said.host : "byebye", said.source));
    };
    return ssdp::listener::start({.port = 0, .search_targets = std::move(targets), .heard = note})
        .value();
  }
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(simulator_test, small_room)

BOOST_AUTO_TEST_CASE(every_node_has_twenty_parts_with_serials_of_their_own) {
  std::set<std::string> serials;
  for (const auto* xname : {"x1c0s0b0", "x1c0s1b0", "x2c0s1b0"}) {
    const auto seen = walk(xname);
    BOOST_TEST(seen.problems.empty());
    for (const auto& each : seen.nodes) {
      BOOST_TEST(each.contents.incomplete.empty());
      for (const auto& held : each.contents.found.parts)
        serials.insert(held.serial);
    }
  }
  BOOST_TEST(serials.size() == 100U);
  const auto counts = run("stats urls", true);
  BOOST_TEST(counts["most_connections"].integer() == 1);
  BOOST_TEST(counts["open_sessions"].integer() == 0);
  BOOST_TEST(counts["urls"].text().starts_with("GET https://127.9.0.2:"));
  BOOST_TEST(std::ranges::count(counts["urls"].text(), '\n') == counts["requests"].integer());
  BOOST_TEST(run("stats")["requests"].integer() == 0);
}

BOOST_AUTO_TEST_CASE(a_restarted_simulator_is_the_same_room_whatever_its_paging_and_logins) {
  const auto pin = target_of("x1c0s0b0").pin;
  const auto before = walk("x1c0s0b0");
  options.redfish.page_size = 3;
  options.redfish.basic = false;
  running = simulator::start(options).value();
  BOOST_TEST(target_of("x1c0s0b0").pin == pin);
  BOOST_TEST(target_of("x1c0s1b0").pin != pin);
  BOOST_CHECK(walk("x1c0s0b0").nodes.at(1).contents == before.nodes.at(1).contents);
}

BOOST_AUTO_TEST_CASE(parts_are_pulled_moved_exchanged_and_replaced) {
  const auto first = serial_at("x1c0s0b0n0", "d3");
  const auto second = serial_at("x1c0s1b0n1", "d0");
  run("move x1c0s0b0n0d3 x1c0s1b0n1d0");
  BOOST_TEST(serial_at("x1c0s0b0n0", "d3") == second);
  run("move x1c0s1b0n1d0 x1c0s1b0n1d15");
  BOOST_TEST(serial_at("x1c0s1b0n1", "d0") == "none");
  run("pull x1c0s1b0n1d15");
  run("insert x1c0s1b0n1d15");
  BOOST_TEST(serial_at("x1c0s1b0n1", "d15") == first);
  const auto drive = serial_at("x1c0s0b0n0", "g0k0");
  run("swap x1c0s0b0n0g0k0");
  BOOST_TEST(serial_at("x1c0s0b0n0", "g0k0") != drive);
}

BOOST_AUTO_TEST_CASE(key_and_password_go_with_a_blade_and_new_hardware_has_its_own) {
  const auto old = target_of("x1c0s0b0");
  BOOST_CHECK(
      await<void>([&](auto done) { caller.set_password(old, {"root", "site"}, std::move(done)); }));
  run("pull x1c0s1");
  BOOST_TEST(slots() == "s0");
  run("move x1c0s0 x1c0s1");
  BOOST_TEST(slots() == "s1");
  BOOST_TEST(name_of(walk(old).error().kind) == "unreachable");
  BOOST_TEST(target_of("x1c0s1b0").pin == old.pin);
  BOOST_TEST(name_of(walk(target_of("x1c0s1b0")).error().kind) == "login");
  BOOST_CHECK(walk(target_of("x1c0s1b0", "site")));
  run("insert x1c0s0", true);
  BOOST_TEST(name_of(walk(old).error().kind) == "certificate");
  BOOST_TEST(walk("x1c0s0b0").nodes.size() == 2U);
}

BOOST_AUTO_TEST_CASE(power_firmware_certificates_slowness_and_silence_change_on_command) {
  run("power cn2 off");
  run("firmware cn1 2.0");
  const auto to = target_of("x1c0s0b0");
  const auto seen = walk(to).value();
  BOOST_TEST(name_of(seen.nodes.at(0).power) == "On");
  BOOST_TEST(name_of(seen.nodes.at(1).power) == "Off");
  BOOST_TEST(seen.nodes[0].contents.found.firmware.at("BIOS") == "2.0");
  run("slow x1 100");
  const auto began = std::chrono::steady_clock::now();
  target_of("x1c0s0b0");
  BOOST_CHECK(std::chrono::steady_clock::now() - began >= 100ms);
  run("silence x1c0s[0-1]");
  BOOST_TEST(walk(to).error().reason == "no answer in time");
  run("resume x1");
  BOOST_CHECK(walk(to));
  run("recertify cn1");
  BOOST_TEST(name_of(walk(to).error().kind) == "certificate");
}

BOOST_AUTO_TEST_CASE(controllers_announce_themselves_and_answer_searches_from_their_own_addresses) {
  const auto searcher = listen({running->description()["ssdp"].text()});
  BOOST_TEST(heard.gets("x2c0s1b0 from 127.77.0.1"));
  running.reset();
  const auto listener = listen({});
  options.announce_to = fmt::format("127.0.0.1:{}", listener->port());
  options.stagger = 100ms;
  options.design.locations.push_back({.xname = "x3c0s1b0", .ip = "127.3.0.1"});
  running = simulator::start(options).value();
  BOOST_TEST(heard.gets("x3c0s1b0 from 127.3.0.1"));
  run("swap x3c0s1b0");
  BOOST_TEST(heard.gets("x3c0s1b0 from 127.3.0.1"));
  run("announce x1c0b0", true);
  BOOST_TEST(heard.gets("byebye from 127.9.0.1"));
}

BOOST_AUTO_TEST_CASE(a_subscriber_hears_of_changes_from_the_controller_that_saw_them) {
  const auto take = [this](const http_request& request, const http::responder& reply) {
    heard.add(request.path + " from " + request.peer_address);
    reply({});
  };
  const auto receiver = http::server::start({.handle = take}).value();
  for (const auto* xname : {"x1c0b0", "x1c0s0b0", "x1c0s0b0"}) {
    const auto to = target_of(xname);
    const auto url = fmt::format("http://127.0.0.1:{}/{}", receiver->port(), xname);
    BOOST_CHECK(await<void>([&](auto done) {
      caller.subscribe(to, "/redfish/v1/EventService", url, std::move(done));
    }));
  }
  BOOST_TEST(run("stats")["subscriptions"].integer() == 2);
  run("pull x1c0s0b0n1d2");
  BOOST_TEST(heard.gets("/x1c0s0b0 from 127.9.0.2"));
  run("pull x1c0s1");
  BOOST_TEST(heard.gets("/x1c0b0 from 127.9.0.1"));
}

BOOST_AUTO_TEST_CASE(a_recording_is_served_in_the_place_of_one_controller) {
  options.redfish.recordings["x2c0s1b0"] = std::make_shared<recording>(recording::parse(R"({
    "/redfish/v1": {"Systems": {"@odata.id": "/redfish/v1/Systems/"}},
    "/redfish/v1/Systems": {"Members": [{"@odata.id": "/redfish/v1/Systems/A #1"}]},
    "/redfish/v1/Systems/A #1": {"SerialNumber": "REAL"}})")
                                                                           .value());
  running = simulator::start(options).value();
  BOOST_TEST(walk("x2c0s1b0").nodes.at(0).serial == "REAL");
  BOOST_TEST(walk("x1c0s0b0").nodes.size() == 2U);
  BOOST_TEST(!recording::parse("[]"));
}

BOOST_AUTO_TEST_CASE(impossible_orders_and_rooms_are_refused_with_a_reason) {
  BOOST_TEST(attempt("pull x9c0s0").error().message == "x9c0s0 is not in the simulated room");
  BOOST_TEST(attempt("pull x1c0s0b0n0d15").error().message == "x1c0s0b0n0d15 is empty");
  BOOST_TEST(attempt("pull x1c0s0b0n0d16").error().message == "there is no x1c0s0b0n0d16");
  BOOST_TEST(attempt("insert x1c0s0").error().message == "x1c0s0 is occupied");
  BOOST_TEST(attempt("move x1c0s0b0n0d1 x1c0s0b0n0p0").error().message.contains("does not fit"));
  BOOST_TEST(attempt("slow cn1").error().message == "usage: slow SET MS");
  BOOST_TEST(!node_shape::parse("dimms=many"));
  options.design.locations.push_back({.xname = "x3c0s1b0", .ip = "127.9.0.1"});
  BOOST_TEST(simulator::start(options).error().message.contains("both at 127.9.0.1"));
}

BOOST_AUTO_TEST_SUITE_END()
