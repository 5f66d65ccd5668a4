#include "tests/end_to_end/real_room.hpp"

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <sstream>
#include <thread>

#include <boost/test/unit_test.hpp>

#include "messages/text.hpp"

namespace muster::test {
namespace {

constexpr std::chrono::minutes patience{1};

std::string required(const char* variable) {
  const char* text = std::getenv(variable);
  BOOST_REQUIRE_MESSAGE(text != nullptr, variable << " is not set; run this through ctest");
  return text;
}

words words_of(const std::string& program, const std::string& line) {
  words all{program};
  for (const auto word : split(line, ' '))
    if (!word.empty())
      all.emplace_back(word);
  return all;
}

std::string output_of(const std::string& line, const finished& ran) {
  BOOST_REQUIRE_MESSAGE(ran.status == 0,
                        line << ": status " << ran.status << ": " << ran.output << ran.errors);
  return ran.output;
}

}  // namespace

const std::string real_room::usual_plan = R"(
[[nodes]]
xname = "x1000c0s[0-3]b0n[0-1]"
name = "cn[1-8]"
nid = 1
role = "Compute"
groups = ["blue"]

[[controllers]]
xname = "x1000c0b0"

[[networks]]
name = "management"
ranges = ["127.77.0.0/16"]
management = true
)";

std::string content_of(const std::string& path) {
  std::ostringstream text;
  text << std::ifstream{path, std::ios::binary}.rdbuf();
  return text.str();
}

std::string source_path(const std::string& relative) {
  return required("MUSTER_SOURCE") + "/" + relative;
}

void wait_until(const std::string& what, const std::function<bool()>& condition) {
  const auto deadline = std::chrono::steady_clock::now() + patience;
  while (!condition()) {
    if (std::chrono::steady_clock::now() > deadline)
      BOOST_FAIL("gave up waiting until " << what);
    std::this_thread::sleep_for(std::chrono::milliseconds{20});
  }
}

std::vector<value> json_lines(const std::string& text) {
  auto lines = split(text, '\n');
  lines.pop_back();
  std::vector<value> values;
  values.reserve(lines.size());
  for (const auto line : lines)
    values.push_back(parse_json(line).value());
  return values;
}

std::unique_ptr<child> real_room::spawn(words arguments, const std::string& name,
                                        const words& environment, const std::string& input) {
  if (!arguments[0].starts_with('/'))
    arguments[0] = required("MUSTER_BIN") + "/" + arguments[0];
  // The first of two equal names counts.
  auto variables = environment;
  variables.insert(variables.end(), {"MUSTER_DATA=" + dir / "hub", "MUSTER_SIM=" + dir / "sim",
                                     "MUSTER_URL=", "MUSTER_TOKEN="});
  return child::start({.arguments = arguments,
                       .environment = variables,
                       .input = dir.write(name + ".in", input),
                       .output = dir / (name + ".out"),
                       .errors = dir / (name + ".err")})
      .value();
}

finished real_room::run(const words& arguments, const words& environment,
                        const std::string& input) {
  const auto name = fmt::format("run{}", ++runs_);
  const auto status = spawn(arguments, name, environment, input)->wait(patience);
  return {status.value_or(-1), content_of(dir / (name + ".out")),
          content_of(dir / (name + ".err"))};
}

finished real_room::attempt(const std::string& line, const words& environment) {
  return run(words_of("muster", line), environment);
}

std::string real_room::muster(const std::string& line) {
  return output_of(line, attempt(line));
}

std::string real_room::sim(const std::string& line) {
  return output_of(line, run(words_of("muster-sim", line)));
}

void real_room::start_hub(const std::string& config) {
  std::filesystem::remove(dir / "hub/client.json");
  auto line = musterd_of("hub");
  line.insert(line.end(), {"--data", dir / "hub", "--config", dir.write("muster.toml", config)});
  hub = spawn(line, "hub");
  wait_until("the hub is ready", [&] {
    if (hub->wait({}))
      BOOST_FAIL("the hub has ended: " << content_of(dir / "hub.err"));
    return std::filesystem::exists(dir / "hub/client.json");
  });
}

int real_room::stop_hub(int signal) {
  hub->signal(signal);
  return hub->wait(patience).value_or(-1);
}

void real_room::start_sim(const words& options, const std::string& plan) {
  words arguments{"muster-sim", "serve",         "--plan", dir.write("plan.toml", plan),
                  "--password", "Factory-Secret"};
  arguments.insert(arguments.end(), options.begin(), options.end());
  simulator = spawn(arguments, "sim");
  wait_until("the simulator is ready",
             [&] { return std::filesystem::exists(dir / "sim/sim.json"); });
}

void real_room::discover(const std::string& config) {
  start_hub(config);
  output_of("credentials",
            attempt("credentials set --factory --user root", {"MUSTER_PASSWORD=Factory-Secret"}));
  muster("plan import " + dir.write("plan.toml", usual_plan));
  start_sim({"--announce", client_info()["ssdp"].text()});
  wait_until("all have been visited",
             [&] { return parse_json(sim("stats")).value()["subscriptions"] == 5; });
}

std::string real_room::serial_at(const std::string& location) {
  return json("show " + location)["parts"].items().at(0)["serial"].text();
}

std::string real_room::where(const std::string& serial, const std::string& options) {
  const auto found = json("parts --serial " + serial + " " + options);
  words locations;
  for (const auto& one : found.items())
    locations.push_back(one["location"].text());
  return join(locations, " ");
}

std::vector<value> real_room::events(const std::string& options) {
  return json_lines(muster("events --json " + options));
}

}  // namespace muster::test
