// The hub's side of a backup: one moment of its data, as hard links in a folder of its own, from
// which the command line fetches the files. The hub need not be able to write where the backup
// goes.
#pragma once

#include <mutex>
#include <set>

#include "actors/support/subsystem.hpp"

namespace muster::care {

class backup_stage {
 public:
  explicit backup_stage(hub_context& hub) : hub_{hub} {}

  /// Adds the routes, and clears away what a crash has left.
  void start();
  /// Drops a backup that nobody fetches any more.
  void expire();

 private:
  result<std::string> begin(const api_call& call);
  result<std::string> read(const api_call& call);
  result<std::string> end(const api_call& call);
  result<> gather() const;
  result<> check_id(const api_call& call);
  void clear();

  hub_context& hub_;
  /// It is emptied without asking, so it has a name that nobody gives a folder of their own.
  std::string folder_ = hub_.config.data_dir + "/.backup-links";
  std::mutex mutex_;
  std::string id_;
  std::set<std::string, std::less<>> files_;
  instant last_used_;
};

}  // namespace muster::care
