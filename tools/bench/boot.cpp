// A whole machine asks for its boot scripts, against nginx sending one static script.
#include "messages/address.hpp"
#include "messages/api.hpp"
#include "runtime/http/fetch.hpp"
#include "tools/bench/benchmarks.hpp"
#include "tools/bench/crowd.hpp"
#include "tools/bench/nginx.hpp"
#include "tools/bench/room.hpp"

namespace muster::bench {
namespace {

constexpr std::size_t at_once = 1000;

std::string mac_of(std::size_t node) {
  return fmt::format("02:00:00:{:02x}:{:02x}:{:02x}", node >> 16, node >> 8 & 255, node & 255);
}

std::string body_of(const http::fetch_request& request) {
  auto reply = must(http::fetch(request));
  if (reply.status != 200)
    throw failure{fmt::format("the hub refused {}: {}", request.url, reply.body)};
  return std::move(reply.body);
}

/// Every node boots the default, so that each request looks at all the levels.
void prepare(const value& client, std::size_t nodes) {
  const auto put = [&](std::string_view path, std::string body) {
    body_of({.method = "PUT",
             .url = fmt::format("{}{}{}", client["url"].text(), api_root, path),
             .body = std::move(body),
             .headers = {"Authorization: Bearer " + client["token"].text()}});
  };
  std::string plan = "xname,name,nid,role,groups,mac\n";
  for (std::size_t node = 0; node < nodes; ++node)
    plan += fmt::format("{},{},{},Compute,batch,{}\n", node_xname(node), node_name(node), node + 1,
                        mac_of(node));
  put("/plan?format=csv", std::move(plan));
  put("/images?name=vmlinuz", "a kernel");
  put("/images?name=initrd", "an initrd");
  put("/boot",
      R"({"default": true, "kernel": "vmlinuz", "initrd": "initrd", "params": "console=ttyS0,115200 quiet"})");
}

}  // namespace

std::vector<figure> boot(effort size) {
  const std::size_t nodes = size == effort::full ? 10'000 : 2000;
  const int rounds = size == effort::full ? 9 : 3;
  const workspace files;
  daemon hub{
      files, "musterd", {"--data", files / "data", "--listen", "127.0.0.1:0"}, "data/client.json"};
  prepare(hub.description(), nodes);
  const auto url = hub.description()["boot"].text();

  std::vector<question> own;
  own.reserve(nodes);
  for (std::size_t node = 0; node < nodes; ++node)
    own.push_back({"/boot/script?mac=" + mac_of(node),
                   fmt::format(" xname={} nid={} ", node_xname(node), node + 1)});
  auto alike = own;
  for (auto& asked : alike)
    asked.expected = own[0].expected;
  const nginx baseline{"boot/script", body_of({.url = url + own[0].target})};

  std::vector<double> ours;
  std::vector<double> theirs;
  std::size_t failures = 0;
  for (int round = 0; round < rounds; ++round) {
    const auto served = ask_all(must(endpoint_of(url)).port, own, at_once);
    const auto copied = ask_all(baseline.port(), alike, at_once);
    expect_count("scripts that nginx sent", nodes - copied.failures, nodes);
    failures += served.failures;
    ours.push_back(served.seconds);
    theirs.push_back(copied.seconds);
  }
  hub.stop();
  return {{.work = fmt::format("Give {} nodes their boot scripts, {} at once", nodes, at_once),
           .unit = "s",
           .measured = {median(ours)},
           .against = "nginx with one static script",
           .baseline = {median(theirs)},
           .goal = {target::kind::times_at_most, 2}},
          {.work = fmt::format("Failed requests in {} rounds", rounds),
           .measured = {static_cast<double>(failures)},
           .goal = {target::kind::at_most, 0}}};
}

}  // namespace muster::bench
