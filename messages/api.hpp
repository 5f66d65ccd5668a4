// The native API as subsystems see it: routes, and calls that have passed authentication.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "messages/access.hpp"
#include "messages/http.hpp"
#include "messages/value.hpp"

namespace muster {

inline constexpr std::string_view api_root = "/api/v1";

struct api_call {
  /// From the query, and from the members of a JSON body.
  text_map parameters;
  /// The body, on routes that take a file.
  std::string upload;
  /// The name of the caller's token.
  std::string who;
  role rights = role::viewer;
  /// The digest of the secret that the caller has sent.
  std::string credential;

  /// Empty if it was not given.
  const std::string& operator[](std::string_view name) const;
  bool is_true(std::string_view name) const { return (*this)[name] == "true"; }
  /// Fails if the parameter is there and is no number.
  result<std::uint64_t> number(std::string_view name, std::uint64_t otherwise) const;
  /// The parameter `reason`. Fails unless it is one short line.
  result<std::string> reason() const;
};

/// Takes the text of the reply: JSON, unless the route says otherwise.
using api_responder = std::function<void(result<std::string>)>;

/// Takes a body that need not fit into memory. It is called on worker threads, one at a time, and
/// may block. It is destroyed without `finish` if the upload is cut off.
class upload_sink {
 public:
  virtual ~upload_sink() = default;
  virtual result<> write(std::string_view piece) = 0;
  virtual void finish(api_responder respond) = 0;
};

struct route {
  std::string_view method;
  /// What follows `api_root`.
  std::string_view path;
  role needs = role::viewer;
  /// Any other parameter is refused, so that a misspelt dry_run cannot act. A name that ends in !
  /// is required, and one that ends in ? is a boolean.
  std::vector<std::string_view> parameters;
  /// Runs on a worker thread, where it may read the store. It answers once, now or later.
  std::function<void(api_call, api_responder)> handle;
  bool takes_file = false;
  std::string_view content_type = "application/json";
  /// Takes the place of `handle` on a route whose body is streamed.
  std::function<result<std::unique_ptr<upload_sink>>(const api_call&)> receive;
};

/// Holds a call's parameters against those of its route.
result<> check_parameters(const route& target, const api_call& call);

unsigned status_of(error_kind kind);
error_kind error_kind_of(unsigned status);

}  // namespace muster
