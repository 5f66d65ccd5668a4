// Reads the files that describe a room, and keeps the process alive around a simulator.
#include "tools/sim/serve.hpp"

#include <fcntl.h>
#include <malloc.h>
#include <sys/file.h>
#include <unistd.h>

#include <filesystem>

#include "config/files.hpp"
#include "config/plan_file.hpp"
#include "messages/fabric/views.hpp"
#include "messages/text.hpp"
#include "messages/xname.hpp"
#include "runtime/process/system.hpp"

namespace muster::sim {
namespace {

constexpr std::size_t max_file_bytes = 64 << 20;
/// Where a recording stands if there is no plan.
constexpr std::string_view lone_controller = "x3000c0s1b0";

result<> load_recording(const std::string& argument, serve_arguments& into) {
  const auto mark = argument.find('=');
  const auto xname =
      mark == std::string::npos ? "" : normalize_xname(argument.substr(0, mark)).value_or("");
  const auto path = xname.empty() ? argument : argument.substr(mark + 1);
  const auto text = read_file(path, max_file_bytes);
  if (!text)
    return pass(text);
  auto recorded = recording::parse(*text);
  if (!recorded)
    return fail("{}: {}", path, recorded.error().message);
  if (!into.options.redfish.recordings
           .emplace(xname, std::make_shared<recording>(std::move(*recorded)))
           .second)
    return fail("{}: several recordings need a controller each, as in {}=FILE", path,
                lone_controller);
  if (into.plan_file.empty())
    into.options.design.locations.push_back(
        xname.empty() ? location{.xname = std::string{lone_controller}, .ip = "127.0.0.1"}
                      : location{.xname = xname});
  return {};
}

result<> load(serve_arguments& given) {
  if (given.plan_file.empty() && given.recordings.empty())
    return fail("serve needs --plan or --recording");
  const auto shape = node_shape::parse(given.parts);
  if (!shape)
    return pass(shape);
  given.options.shape = *shape;
  for (const auto& argument : given.recordings)
    if (auto loaded = load_recording(argument, given); !loaded)
      return loaded;
  if (given.plan_file.empty())
    return {};
  const auto text = read_file(given.plan_file, max_plan_bytes);
  if (!text)
    return pass(text);
  auto file = read_plan(*text, given.plan_file, {});
  if (!file)
    return pass(file);
  given.options.design = std::move(file->content);
  return {};
}

result<fabric::subnet> fabric_of(serve_arguments& given) {
  for (const auto& place : given.options.design.locations)
    if (type_of(place.xname) == xname_type::node)
      given.fabric.names.push_back(place.name.empty() ? place.xname : place.name);
  return make_fabric(given.fabric);
}

result<std::unique_ptr<running_fabric>> start_fabric(const std::string& directory,
                                                     serve_arguments& given) {
  if (given.fabric.shape.empty())
    return nullptr;
  auto net = fabric_of(given);
  return net ? running_fabric::start(directory + "/fabric", std::move(*net), given.managers)
             : pass(net);
}

/// The lock lasts as long as the process.
result<> claim(const std::string& directory) {
  std::error_code ignored;
  std::filesystem::create_directories(directory, ignored);
  const int lock = ::open((directory + "/sim.lock").c_str(), O_CREAT | O_RDWR | O_CLOEXEC, 0600);
  if (lock < 0)
    return fail("cannot write in {}: {}", directory, std::system_category().message(errno));
  if (::flock(lock, LOCK_EX | LOCK_NB) != 0)
    return fail(error_kind::conflict, "another simulator is running in {}", directory);
  std::filesystem::remove(directory + "/sim.json", ignored);
  return {};
}

}  // namespace

result<> serve(const std::string& directory, serve_arguments given) {
  if (auto loaded = load(given); !loaded)
    return loaded;
  if (auto claimed = claim(directory); !claimed)
    return claimed;
  prepare_for_sockets();
  block_stop_signals();

  const auto infiniband = start_fabric(directory, given);
  if (!infiniband)
    return pass(infiniband);
  const auto running = simulator::start(given.options);
  if (!running)
    return pass(running);
  // A large plan takes more memory than the room that is built from it.
  given = {};
  ::malloc_trim(0);
  auto description = (*running)->description();
  description.set("pid", ::getpid());
  if (auto published =
          write_atomically(directory + "/sim.json", to_json(description, true) + "\n", 0600);
      !published)
    return published;
  fmt::print(stderr, "muster-sim: {} with {} on port {}\n",
             counted(description["controllers"].integer(), "controller"),
             counted(description["nodes"].integer(), "node"), description["port"].integer());
  wait_for_stop();
  ::unlink((directory + "/sim.json").c_str());
  return {};
}

result<> serve_fabric(const std::string& directory, serve_arguments given) {
  if (auto loaded = given.plan_file.empty() ? result<>{} : load(given); !loaded)
    return loaded;
  if (directory.empty()) {
    const auto net = fabric_of(given);
    if (net)
      fmt::print("{}", dump_of(*net));
    return net ? result<>{} : pass(net);
  }
  block_stop_signals();
  const auto running = start_fabric(directory, given);
  if (!running)
    return pass(running);
  fmt::print(stderr, "muster-sim: {}/fabric/run runs a command on the fabric\n", directory);
  wait_for_stop();
  return {};
}

result<std::string> control_url_in(const std::string& directory) {
  const auto description =
      parse_json(read_file(directory + "/sim.json", max_file_bytes).value_or(""));
  if (!description)
    return fail(error_kind::unavailable, "no simulator is running in {}", directory);
  return (*description)["control"].text();
}

}  // namespace muster::sim
