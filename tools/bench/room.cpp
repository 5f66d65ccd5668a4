// Lays out the room, and asks the simulator what it has seen.
#include "tools/bench/room.hpp"

#include <map>

#include "messages/text.hpp"
#include "tools/bench/bare_client.hpp"

namespace muster::bench {
namespace {

constexpr const char* node_shape = "cpus=2,gpus=2,dimms=12,drives=1,nics=2";

std::string address_of(std::size_t controller) {
  return fmt::format("127.{}.{}.{}", 64 + controller / 62500, controller / 250 % 250,
                     controller % 250 + 1);
}

std::string plan_of(std::size_t nodes, std::string_view port_suffix) {
  std::string csv = "xname,name,nid,role,controller\n";
  for (std::size_t node = 0; node < nodes; ++node)
    csv += fmt::format("{},{},{},Compute,{}{}\n", node_xname(node), node_name(node), node + 1,
                       address_of(node / nodes_per_controller), port_suffix);
  return csv;
}

}  // namespace

std::string controller_xname(std::size_t index) {
  return fmt::format("x{}c{}s{}b{}", 1000 + index / 128, index / 16 % 8, index / 2 % 8, index % 2);
}

std::string node_xname(std::size_t index) {
  return fmt::format("{}n{}", controller_xname(index / nodes_per_controller),
                     index % nodes_per_controller);
}

std::string node_name(std::size_t index) {
  return fmt::format("cn{:06}", index + 1);
}

// The simulator's own plan names no port, so it picks a free one.
room::room(std::size_t controllers)
    : controllers_{controllers},
      simulator_{files_,
                 "muster-sim",
                 {"--dir", files_ / "sim", "serve", "--parts", node_shape, "--plan",
                  files_.write("plan.csv", plan_of(nodes(), ""))},
                 "sim/sim.json"} {}

std::string room::port_suffix() const {
  return fmt::format(":{}", simulator_.description()["port"].integer());
}

std::string room::plan() const {
  return plan_of(nodes(), port_suffix());
}

void room::order(std::vector<std::string> words) const {
  words.insert(words.begin(), {sibling("muster-sim"), "--dir", files_ / "sim"});
  output_of(std::move(words));
}

void room::warm_up() const {
  std::vector<visit> greetings(controllers_);
  for (std::size_t index = 0; index < controllers_; ++index)
    greetings[index] = {
        {"GET", fmt::format("https://{}{}/redfish/v1/", address_of(index), port_suffix())}};
  replay(greetings, user(), password());
  take_counts();
}

value room::take_counts() const {
  return must(
      parse_json(output_of({sibling("muster-sim"), "--dir", files_ / "sim", "stats", "--reset"})));
}

std::vector<visit> room::visits() const {
  output_of({sibling("muster-sim"), "--dir", files_ / "sim", "stats", "--urls", files_ / "urls"});
  const auto lines = files_.read("urls");
  std::map<std::string_view, visit> by_host;
  for (const auto line : split(trim(lines), '\n')) {
    const auto words = split(line, ' ');
    by_host[split(words.at(1), '/').at(2)].push_back(
        {std::string{words[0]}, std::string{words[1]}});
  }
  std::vector<visit> found;
  found.reserve(by_host.size());
  for (auto& [host, requests] : by_host)
    found.push_back(std::move(requests));
  return found;
}

}  // namespace muster::bench
