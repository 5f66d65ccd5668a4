// Files that go from the hub to its members: checkpoints, images, and a few small ones.
#pragma once

#include "actors/cluster/hub_line.hpp"

namespace muster::cluster {

inline constexpr const char* images_folder = "artifacts/images";
/// Of the hub's data directory. A standby keeps them, and never prunes them.
inline constexpr std::array small_folders{"webhooks", "dhcp"};

/// Where the checkpoint for one standby lies.
std::string checkpoint_folder(const std::string& member);

/// The hub's side of `folder` and `piece`. A worker gets only images. It blocks.
reply serve_files(const settings& config, const std::string& member, member_role role,
                  const question& asked);

/// Fetches the files of a folder of the hub's that differ from those in `target`. Files that the
/// hub no longer has are removed if it `prunes`.
result<> mirror(hub_line& line, const std::string& path, const std::string& target, bool prunes,
                const std::stop_token& stop);

}  // namespace muster::cluster
