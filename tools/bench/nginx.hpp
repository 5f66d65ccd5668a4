// nginx on loopback with one static file, as the baseline for serving.
#pragma once

#include "tools/bench/harness.hpp"

namespace muster::bench {

class nginx {
 public:
  /// `path` has no leading slash.
  nginx(std::string_view path, std::string_view content);
  ~nginx();

  std::uint16_t port() const { return port_; }

 private:
  workspace files_;
  std::uint16_t port_;
  std::unique_ptr<child> process_;
};

}  // namespace muster::bench
