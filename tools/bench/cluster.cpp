// What workers take off the hub in a discovery, and how long a standby needs to take over.
#include <list>
#include <thread>

#include "runtime/http/fetch.hpp"
#include "runtime/http/server.hpp"
#include "tools/bench/benchmarks.hpp"
#include "tools/bench/hub.hpp"
#include "tools/bench/members.hpp"

namespace muster::bench {
namespace {

using namespace std::chrono_literals;

constexpr int lease_seconds = 5;

double hub_seconds(std::size_t controllers, std::size_t worker_count) {
  const room place{controllers};
  hub fresh{place};
  std::list<member> workers;
  while (workers.size() < worker_count)
    workers.emplace_back(fresh.process(), fmt::format("w{}", workers.size()), "worker");
  const auto before = fresh.process().processor_seconds();
  fresh.discover();
  const auto used = fresh.process().processor_seconds() - before;
  fresh.stop_and_verify();
  return used;
}

std::string free_url() {
  return fmt::format("http://127.0.0.1:{}",
                     must(http::server::start({.handle = [](auto&&, auto&&) {}}))->port());
}

void await(std::string_view what, const std::function<bool()>& condition) {
  for (const stopwatch watch; !condition(); std::this_thread::sleep_for(10ms))
    if (check_interrupt(); watch.seconds() > 60)
      throw failure{fmt::format("gave up waiting until {}", what)};
}

/// From the kill until the standby has acknowledged a change.
double time_a_takeover(const std::string& etcd, std::chrono::milliseconds delay) {
  const workspace files;
  const auto settings =
      fmt::format("[cluster]\netcd = ['{}']\nlease = '{}s'\n", etcd, lease_seconds);
  std::optional<daemon> first{
      std::in_place, files, "musterd",
      std::vector<std::string>{"--data", files / "data", "--listen", "127.0.0.1:0", "--config",
                               files.write("muster.toml", settings)},
      "data/client.json"};
  const member standby{*first, "standby", "standby"};
  first->pause(delay);
  const auto client = must(parse_json(files.read("data/client.json")));
  const stopwatch watch;
  first->kill();
  await("the standby is the hub", [&] {
    return http::fetch({.method = "POST",
                        .url = client["hubs"].items().at(1)["url"].text() + "/api/v1/queue/pause",
                        .headers = {"Authorization: Bearer " + client["token"].text()}})
               .value_or(http_reply{.status = 0})
               .status == 200;
  });
  return watch.seconds();
}

}  // namespace

std::vector<figure> offload(effort size) {
  const std::size_t controllers = size == effort::full ? 2000 : 300;
  return {{fmt::format("The hub's processor time to discover {} controllers with 4 workers",
                       controllers),
           "s",
           {hub_seconds(controllers, 4)},
           "alone",
           {hub_seconds(controllers, 0)},
           {target::kind::times_at_most, 1.0 / 3}}};
}

std::vector<figure> takeover(effort size) {
  const workspace files;
  const auto url = free_url();
  const auto peers = free_url();
  const auto etcd =
      must(child::start({.arguments = {"etcd", "--data-dir", files / "etcd", "--listen-client-urls",
                                       url, "--advertise-client-urls", url, "--listen-peer-urls",
                                       peers, "--initial-advertise-peer-urls", peers,
                                       "--initial-cluster", "default=" + peers}}));
  await("etcd is up", [&] {
    return http::fetch({.url = url + "/health"}).value_or(http_reply{}).body.contains("true");
  });
  double longest = 0;
  // The kill comes at different times between two renewals.
  for (int round = 0; round < (size == effort::full ? 5 : 1); ++round)
    longest = std::max(longest, time_a_takeover(url, 500ms + round * 125ms));
  return {{"From killing the hub until its standby acknowledges a change, at worst",
           "s",
           {longest},
           "the lease",
           {lease_seconds},
           {target::kind::at_most, lease_seconds + 2}}};
}

}  // namespace muster::bench
