// A request to a controller and what came of it, as plain values.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "messages/http.hpp"
#include "messages/value.hpp"

namespace muster::redfish {

struct request {
  std::string method = "GET";
  std::string path;
  value body;
  std::string if_match;
  /// An error status is final, because the caller has another way.
  bool tentative = false;
  /// It must not go out twice, which libcurl would do on a reused connection that closes.
  bool once = false;
};

struct reply {
  /// 0 if there was no whole reply; `fault` then says why.
  unsigned status = 0;
  std::string fault;
  /// Null unless the body was JSON.
  value body;
  std::size_t bytes = 0;
  /// Names are in lower case.
  decltype(http_reply::headers) headers;

  std::string_view header(std::string_view name) const;
  /// The status says so, and the body is no error.
  bool succeeded() const;
  /// It succeeded, and the body is a resource.
  bool has_resource() const { return succeeded() && body.is_object() && !body.members().empty(); }
  bool is_denied() const { return status == 401 || status == 403; }
  bool is_missing() const;
  /// The controller is at work on something else, and asks for patience.
  bool is_busy() const;
  /// The last word of an error's most exact MessageId, such as ResourceMissingAtURI.
  std::string message_id() const;
  /// Why it holds no resource. It quotes no free text, which could differ from one try to the next.
  std::string cause() const;
};

/// The values of If-Match for a PATCH of this resource, the first to try last. An empty one sends
/// none.
std::vector<std::string> tags_to_try(const reply& resource);

}  // namespace muster::redfish
