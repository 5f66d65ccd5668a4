// A running musterd with an empty store, driven through its API.
#pragma once

#include "messages/time.hpp"
#include "tools/bench/room.hpp"

namespace muster::bench {

class hub {
 public:
  /// It has the room's credentials, and no plan yet.
  explicit hub(const room& place);

  /// The seconds from the start of the plan's import until all is stored and no visit is running.
  double discover();
  /// The seconds until every controller has been walked again.
  double rescan();
  const daemon& process() const { return process_; }
  sequence last_event() const;
  double peak_mib() const { return process_.peak_mib(); }

  /// Stops the hub, and throws unless its store holds every node and part of the room.
  void stop_and_verify();
  /// The record versions that the stopped store holds from after an event.
  std::size_t versions_after(sequence event) const;

 private:
  bool is_idle() const;
  bool has_whole_room() const;

  const room& room_;
  workspace files_;
  daemon process_;
};

}  // namespace muster::bench
