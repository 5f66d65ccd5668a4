// A real hub, asked as a client of Cray's services asks.
#pragma once

#include <atomic>
#include <mutex>

#include "runtime/http/server.hpp"
#include "tests/end_to_end/real_room.hpp"

namespace muster::test {

struct http_answer {
  unsigned status = 0;
  std::string text;
  value body;
  text_map headers;
};

class cray_room : public real_room {
 public:
  /// A request is "METHOD PATH", under /hsm/v2/ unless the path begins with a slash. In a body,
  /// single quotes stand for double ones.
  http_answer ask(std::string_view request, std::string body = "");
  http_answer ask_as(const std::string& token, std::string_view request, std::string body = "",
                     words headers = {});
  unsigned status(std::string_view request, std::string body = "") {
    return ask(request, std::move(body)).status;
  }
  /// Requires success.
  value must(std::string_view request, std::string body = "");
  value get(const std::string& path) { return must("GET " + path); }
  /// The IDs of the components that a query gives, with blanks between them.
  std::string ids(const std::string& query) {
    return column(get("State/Components" + query)["Components"]);
  }
  std::string state_of(const std::string& xname) {
    return get("State/Components/" + xname)["State"].text();
  }

  /// Starts a hub with x1c0s0b0n0 Off, x1c0s0b0n1 On and x1c0s1b0n0 Ready, whose nids are 1 to 3.
  void start_with_nodes(const std::string& config = "");
  std::int64_t last_event() { return events().back()["seq"].integer(); }

  static std::string column(const value& rows, std::string_view key = "ID");
};

/// As JSON with single quotes, to compare it with a text.
std::string shown(const value& content);

/// Takes requests on loopback.
class listener {
 public:
  listener();

  std::string url() const;
  /// Of the requests that it has accepted, as `shown` gives them.
  words bodies() const;
  void answer_with(unsigned status, std::string body = "");
  std::size_t refused() const { return refused_; }

 private:
  mutable std::mutex mutex_;
  words bodies_;
  http_reply reply_;
  std::atomic<std::size_t> refused_ = 0;
  std::unique_ptr<http::server> server_;
};

}  // namespace muster::test
