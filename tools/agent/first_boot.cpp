#include "tools/agent/first_boot.hpp"

#include <algorithm>
#include <random>

#include "messages/address.hpp"
#include "messages/codec.hpp"
#include "runtime/http/fetch.hpp"

namespace muster::agent {
namespace {

using namespace std::chrono_literals;

constexpr auto slowest_retry = 15s;
/// For a controller to get its lease. After that the hub is told that it has none yet.
constexpr int seconds_for_an_address = 20;

std::string random_text() {
  std::random_device source;
  return fmt::format("{:08x}{:08x}{:08x}{:08x}", source(), source(), source(), source());
}

class discovery {
 public:
  discovery(const boot_parameters& boot, const std::string& hub_pin, const machine& here)
      : here_{here},
        request_{.method = "POST",
                 .url = fmt::format("https://{}{}", boot.hub, report_path),
                 .headers = {"Content-Type: application/json"},
                 .pin = hub_pin,
                 .source = here.source,
                 .timeout = 30s},
        report_{
            .mac = boot.mac, .ticket = boot.ticket, .boot = random_text(), .found = here.found} {}

  result<> run() {
    for (auto pause = 0s; here_.pause(pause);) {
      look();
      const auto told = report();
      if (!told && told.error().kind != error_kind::unavailable)
        return pass(told);
      say(told ? told->summary : "the hub does not answer: " + told.error().message);
      if (told && told->done)
        return finish(told->power_off);
      const bool is_stuck = !told || (told->setup && !set_up(*told->setup));
      // The hub holds its answer until there is news. A first fault is news for it.
      pause = !is_stuck ? 0s : std::clamp<std::chrono::seconds>(pause * 2, 1s, slowest_retry);
      report_.knows = told && !is_stuck ? told->summary : "";
    }
    return fail(error_kind::unavailable, "it was stopped");
  }

 private:
  /// What was read before stands while the controller restarts.
  void look() {
    auto ports = controller_.read_ports();
    const auto user = !ports                 ? pass(ports)
                      : report_.user.empty() ? controller_.find_account()
                                             : report_.user;
    report_.fault = !setup_fault_.empty() || user ? setup_fault_ : user.error().message;
    if (user) {
      report_.controller_ports = std::move(*ports);
      report_.user = *user;
    }
  }

  result<verdict> report() {
    request_.body = to_json(to_value(report_));
    const auto reply = http::fetch(request_);
    if (!reply)
      return pass(reply);
    const auto body = parse_json(reply->body).value_or(value{});
    if (const auto told = from_value<verdict>(body); reply->status == 200 && told)
      return told;
    const bool is_final = reply->status >= 400 && reply->status < 500 && reply->status != 409;
    return fail(is_final ? error_kind::forbidden : error_kind::unavailable, "{} (status {})",
                body["error"].text(), reply->status);
  }

  bool set_up(const controller_setup& setup) {
    const auto applied = controller_.apply(setup);
    setup_fault_ = applied ? "" : applied.error().message;
    if (!applied)
      return false;
    report_.configured = setup.id;
    const auto has_address = [&](const lan_port& port) {
      return port.mac == setup.mac && !port.ip.empty();
    };
    for (int waited = 0; waited < seconds_for_an_address; ++waited) {
      look();
      if (std::ranges::any_of(report_.controller_ports, has_address) || !here_.pause(1s))
        break;
    }
    return true;
  }

  result<> finish(bool powers_off) {
    if (!powers_off)
      return {};
    say("powering off");
    // Nothing that is still on its way to a serial console would arrive.
    here_.pause(1s);
    return controller_.power_off();
  }

  void say(const std::string& line) {
    if (line != std::exchange(said_, line))
      here_.say(printable(line));
  }

  const machine& here_;
  local_controller controller_{here_.controller};
  http::fetch_request request_;
  machine_report report_;
  std::string setup_fault_;
  std::string said_;
};

}  // namespace

result<boot_parameters> read_parameters(std::string_view command_line) {
  boot_parameters boot;
  for (const auto& [name, into] : {std::pair{"muster.hub=", &boot.hub},
                                   {"muster.mac=", &boot.mac},
                                   {"muster.ticket=", &boot.ticket}}) {
    for (const auto word : split(trim(command_line), ' '))
      if (word.starts_with(name))
        *into = word.substr(std::string_view{name}.size());
    if (into->empty())
      return fail(
          "the kernel's command line has no {}, so the hub has not booted this machine for "
          "discovery",
          name);
  }
  if (const auto hub = parse_endpoint(boot.hub); !hub)
    return fail("muster.hub: {}", hub.error().message);
  return boot;
}

result<> discover(const boot_parameters& boot, const std::string& hub_pin, const machine& here) {
  // Without a pin, any certificate of the system's authorities would do.
  if (hub_pin.size() != 64)
    return fail("the hub's key is not 64 hex digits; see `muster discovery key`");
  return discovery{boot, hub_pin, here}.run();
}

}  // namespace muster::agent
