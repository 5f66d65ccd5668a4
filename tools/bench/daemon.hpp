// One of Muster's long-running programs, with a directory of its own.
#pragma once

#include "messages/value.hpp"
#include "tools/bench/harness.hpp"

namespace muster::bench {

class daemon {
 public:
  /// Returns once the program has written the JSON file `ready_file` in `files`.
  daemon(const workspace& files, const std::string& program, std::vector<std::string> arguments,
         std::string_view ready_file);

  /// The content of the ready file.
  const value& description() const { return description_; }
  /// For musterd: a call to its API, which must succeed.
  value call(std::string method, std::string_view path, std::string body = "") const;
  std::string call_for_text(std::string method, std::string_view path, std::string body = "") const;
  double peak_mib() const;
  /// Its own, without that of its children.
  double processor_seconds() const;
  /// Throws, with the program's log, if it has ended.
  void pause(std::chrono::milliseconds length);
  /// Asks it to end, and throws unless it does so cleanly.
  void stop();
  void kill();

 private:
  [[noreturn]] void report_end(std::optional<int> status) const;

  const workspace& files_;
  std::string program_;
  std::unique_ptr<child> process_;
  value description_;
};

}  // namespace muster::bench
