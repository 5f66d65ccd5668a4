// The dnsmasq process: one that the hub runs, or the site's own. One thread uses it, and its calls
// may block.
#pragma once

#include <functional>
#include <memory>
#include <string>

#include "actors/boot/rules/dnsmasq_config.hpp"

namespace muster::boot {

enum class dnsmasq_state { off, starting, running, failed, outdated };
constexpr auto names_of(dnsmasq_state /*tag*/) {
  return name_list("off", "starting", "running", "failed", "outdated");
}

struct dnsmasq_status {
  dnsmasq_state state = dnsmasq_state::off;
  int pid = 0;
  std::string problem;
  /// How often it has ended without being asked to.
  std::uint64_t failures = 0;
};

class dnsmasq {
 public:
  /// The one that the hub runs ends with this value, and with the thread that uses it.
  static std::unique_ptr<dnsmasq> make(const dnsmasq_setup& setup);
  virtual ~dnsmasq() = default;

  /// Starts it if that is due, and tells how it is.
  virtual dnsmasq_status look() = 0;
  virtual void read_hosts_again() = 0;
  /// Ends it until the next `look`. Returns false if it is not ours to end.
  virtual bool interrupt() = 0;
};

}  // namespace muster::boot
