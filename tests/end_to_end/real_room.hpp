// The real programs, on loopback, driven as an administrator drives them.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "messages/value.hpp"
#include "runtime/process/child.hpp"
#include "tests/support/scratch_dir.hpp"

namespace muster::test {

using words = std::vector<std::string>;

struct finished {
  int status = 0;
  std::string output;
  std::string errors;
};

std::string content_of(const std::string& path);
std::string source_path(const std::string& relative);

/// Fails the test if the condition has not come true within a minute.
void wait_until(const std::string& what, const std::function<bool()>& condition);

class real_room {
 public:
  /// Eight nodes, cn1 to cn8, on four blades whose controllers announce themselves.
  static const std::string usual_plan;

  void start_hub(const std::string& config = "");
  void start_sim(const words& options = {}, const std::string& plan = usual_plan);
  /// Starts both on the usual plan, and waits until all controllers have been visited.
  void discover(const std::string& config = "");
  /// Returns its exit status.
  int stop_hub(int signal);

  /// The first word is one of our programs, or an absolute path.
  std::unique_ptr<child> spawn(words arguments, const std::string& name,
                               const words& environment = {}, const std::string& input = "");
  finished run(const words& arguments, const words& environment = {},
               const std::string& input = "");
  /// These take words separated by blanks. All but `attempt` require success.
  finished attempt(const std::string& line, const words& environment = {});
  std::string muster(const std::string& line);
  value json(const std::string& line) { return parse_json(muster(line + " --json")).value(); }
  std::string sim(const std::string& line);

  value client_info() const { return parse_json(content_of(dir / "hub/client.json")).value(); }
  value node(const std::string& name) { return json("nodes " + name).items().at(0); }
  std::string serial_at(const std::string& location);
  std::string where(const std::string& serial, const std::string& options = "");
  std::vector<value> events(const std::string& options = "");

  /// How the hub, or another member, is started, before its --data and --config.
  std::function<words(const std::string& name)> musterd_of = [](const std::string&) {
    return words{"musterd", "--listen", "127.0.0.1:0"};
  };
  scratch_dir dir;
  std::unique_ptr<child> hub;
  std::unique_ptr<child> simulator;

 private:
  int runs_ = 0;
};

/// One JSON value for each complete line.
std::vector<value> json_lines(const std::string& text);

}  // namespace muster::test
