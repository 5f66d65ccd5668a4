// Calls to a hub's API with no command line in between, from any thread.
#pragma once

#include "messages/api.hpp"
#include "runtime/http/fetch.hpp"

namespace muster::test {

struct direct_client {
  /// As in client.json.
  value hub;

  result<http_reply> call(std::string_view method, std::string_view path,
                          const std::string& body = "") const {
    return http::fetch({.method = std::string{method},
                        .url = fmt::format("{}{}{}", hub["url"].text(), api_root, path),
                        .body = body,
                        .headers = {"Authorization: Bearer " + hub["token"].text()}});
  }
};

}  // namespace muster::test
