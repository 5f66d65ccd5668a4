// Many outgoing requests at once, on one thread, over kept-alive connections. Every callback runs
// on that thread and must not block. Its users bound how many requests they have under way.
#pragma once

#include <chrono>
#include <functional>
#include <memory>

#include "runtime/http/transfer.hpp"

namespace muster::http {

class engine {
 public:
  using task = std::function<void()>;

  /// So many connections, or a quarter of the descriptor limit if that is less.
  static std::size_t affordable(std::size_t connections);

  /// Keeps as many connections open as are affordable, those in use included.
  explicit engine(std::size_t kept_connections);
  /// Drops unfinished requests and tasks without calling them.
  ~engine();

  /// Any thread may call this.
  void post(task work);

  // These are for the engine's own thread.
  void send(outgoing request, std::function<void(outcome)> done);
  void after(std::chrono::milliseconds delay, task work);

 private:
  struct implementation;
  std::unique_ptr<implementation> self_;
};

}  // namespace muster::http
