// An API with paths, errors and callers of its own, on the listener of the native one.
#pragma once

#include <functional>
#include <optional>
#include <string_view>

#include "runtime/http/server.hpp"

namespace muster {

/// All three run on the server's thread, and must not block.
struct mount {
  std::function<bool(std::string_view path)> serves;
  /// Sees a request before its body is read, and may refuse it.
  std::function<std::optional<http_reply>(const http_request&)> screen;
  std::function<void(http_request, http::responder)> handle;
};

}  // namespace muster
