// Calls the API: over HTTP, or with --store on a store that this process opens.
#pragma once

#include <memory>
#include <string>

#include "messages/api.hpp"

namespace muster::http {
struct body_source;
}

namespace muster::cli {

/// Of the musterd on this machine.
std::string data_directory();
/// As in http://127.0.0.1:7470.
result<std::string> hub_origin();

class hub_link {
 public:
  /// Empty to use the hub.
  std::string store_dir;

  result<value> get(std::string_view path, const text_map& parameters = {});
  /// For a route that answers with something else than JSON.
  result<std::string> get_bytes(std::string_view path, const text_map& parameters);
  /// With an upload, the parameters go into the query.
  result<value> call(std::string_view method, std::string_view path, const text_map& parameters,
                     const std::string* upload = nullptr);
  /// For a body that need not fit into memory.
  result<value> stream(std::string_view method, std::string_view path, const text_map& parameters,
                       const http::body_source& body);
  /// The last event at the moment `at`, which pins a query of several calls to one snapshot.
  result<std::uint64_t> sequence_at(const std::string& at);

 private:
  struct local_store;

  result<std::string> call_store(std::string_view method, std::string_view path,
                                 const text_map& parameters);

  std::shared_ptr<local_store> local_;
};

}  // namespace muster::cli
