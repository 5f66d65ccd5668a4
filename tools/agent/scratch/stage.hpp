// `muster-agent stage`: one node's share of a copy. Every node walks the whole tree, and takes the
// files whose paths fall to it, so the nodes need not talk to each other.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "messages/error.hpp"

namespace muster::agent {

struct stage_options {
  std::uint32_t uid = 0;
  std::uint32_t gid = 0;
  /// K/N, from 1/N.
  std::string share = "1/1";
  std::string from;
  std::string to;
};

/// For good, with the user's groups.
result<> become_user(std::uint32_t uid, std::uint32_t gid);

/// This process becomes the user for good, before it looks at either path.
result<> stage(const stage_options& options);

}  // namespace muster::agent
