// The Xid errors of NVIDIA's driver since the boot. The kernel's log is a ring that a noisy node
// turns over in minutes, so what was seen there is kept, in a file too.
#pragma once

#include <cstdint>
#include <map>
#include <mutex>
#include <string>

#include "messages/error.hpp"
#include "runtime/process/descriptor.hpp"

namespace muster::agent {

class xid_log {
 public:
  /// By GPU and code, the last time, in microseconds since the boot.
  using sightings = std::map<std::pair<std::string, std::uint64_t>, std::uint64_t>;

  /// Nothing is stored without a folder.
  explicit xid_log(std::string state_dir) : state_dir_{std::move(state_dir)} {}

  /// Reads only the lines that are new.
  result<sightings> read(const std::string& kmsg_path, const std::string& boot_id);

 private:
  void load(const std::string& boot_id);
  result<> store(const std::string& boot_id) const;
  void note(std::string_view record);

  std::string state_dir_;
  std::mutex guard_;
  descriptor kmsg_;
  std::string unfinished_;
  sightings seen_;
  sightings stored_;
};

}  // namespace muster::agent
