// What a kdump kernel does: wait until the hub wants the core, and stream it there. It needs no
// disk.
#pragma once

#include "messages/agent_link.hpp"
#include "runtime/http/fetch.hpp"

namespace muster::agent {

struct dump_job {
  std::string node;
  dump_access access;
  /// Begins to read the core, anew for each try.
  std::function<result<http::body_source>()> open;
  std::function<void(const std::string&)> say;
  /// Returns false to give up.
  std::function<bool(std::chrono::seconds)> pause;
};

/// It goes on through every fault that may pass.
result<> send_dump(const dump_job& job);

/// The standard output of a program, which fails at its end unless the program has succeeded.
result<http::body_source> output_of(const std::vector<std::string>& arguments);

}  // namespace muster::agent
