// What the API's listener serves with no token: the console's files, /healthz and /readyz.
#pragma once

#include <span>

#include "actors/support/subsystem.hpp"

namespace muster::api {

struct embedded_file {
  std::string_view name;
  std::string_view content;
};

/// The files of tools/console. The build writes this function.
std::span<const embedded_file> console_files();

bool is_page(const http_request& request);
http_reply page_for(const hub_context& hub, const http_request& request);

}  // namespace muster::api
