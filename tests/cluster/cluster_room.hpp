// The sick room, whose hub is the member "hub", and other members beside it.
#pragma once

#include <map>

#include "tests/incidents/sick_room.hpp"

namespace muster::test {

class cluster_room : public sick_room {
 public:
  ~cluster_room();

  /// `more` goes under [cluster].
  void start_cluster(const std::string& more = "");
  std::string invite(const std::string& name, const std::string& role);
  /// Also for one that has run before, "hub" too.
  void start_member(const std::string& name);
  /// Returns once it is up, and a standby is in step and known to the agents.
  void join(const std::string& name, const std::string& role);
  child& process_of(const std::string& name) { return name == "hub" ? *hub : *members.at(name); }

  value member(const std::string& name);
  void await_member(const std::string& name, const std::string& key, const value& wanted);
  /// How many signals each node has had in all.
  std::map<std::string, std::int64_t> resets();

  std::map<std::string, std::unique_ptr<child>> members;
};

}  // namespace muster::test
