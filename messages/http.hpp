// Requests and replies of the HTTP server, as plain values.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

namespace muster {

using text_map = std::map<std::string, std::string, std::less<>>;

struct http_request {
  std::string method;
  /// As sent, without the query.
  std::string path;
  /// Percent-decoded.
  text_map query;
  /// Names are in lower case.
  text_map headers;
  std::string body;
  std::string peer_address;
  /// The address of ours that the peer connected to.
  std::string local_address;
  /// 1 for the first request on a connection.
  std::size_t number_on_connection = 0;
  /// Those of the query's parameters whose names come more than once, with each value in order.
  std::map<std::string, std::vector<std::string>, std::less<>> repeated;
};

struct http_reply {
  unsigned status = 200;
  std::string content_type = "application/json";
  std::string body;
  std::vector<std::pair<std::string, std::string>> headers;
};

}  // namespace muster
