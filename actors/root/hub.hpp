// The root: it opens the store, starts the subsystems in order, and stops them in reverse.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "actors/support/hosting.hpp"
#include "config/settings.hpp"
#include "messages/api.hpp"

namespace muster {

namespace cluster {
struct post;
}

class hub {
 public:
  /// Returns once the hub serves, and DIR/client.json says where.
  static result<std::unique_ptr<hub>> start(const std::string& data_dir, settings config);
  /// For one that may be in a cluster. `config` has the data directory.
  static result<std::unique_ptr<hub>> start(settings config, cluster::post held);
  virtual ~hub() = default;

  virtual const value& client_info() const = 0;
  virtual const std::vector<route>& routes() const = 0;
};

/// The subsystems' actors that a worker can host.
hosted_kinds actors_for_workers();

}  // namespace muster
