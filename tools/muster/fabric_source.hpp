// Where a fabric command gets its answer: from the hub, or from saved dumps.
#pragma once

#include "tools/muster/command.hpp"

namespace muster::cli {

/// Whether the command names a file that the hub does not have.
bool reads_files(const invocation& call);

/// What the API has at `/fabric` plus `path`, worked out here if the command reads files.
result<value> ask_fabric(invocation& call, std::string_view path, text_map parameters = {});

/// Each side is a dump, or else a moment of the hub's journal. An empty one is the present.
result<value> compare_fabrics(invocation& call, const std::string& before,
                              const std::string& after);

commands fabric_change_commands();

}  // namespace muster::cli
