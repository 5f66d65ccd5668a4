// One outgoing request at a time on a libcurl handle. It uses no proxy, follows no redirect, asks
// for no compression, speaks only HTTP and HTTPS, and is bounded in time and size.
#pragma once

#include <chrono>
#include <expected>
#include <memory>
#include <string>
#include <vector>

#include "messages/http.hpp"
#include "runtime/http/tls.hpp"

struct curl_slist;

namespace muster::http {

/// What an HTTPS peer must show before the request is sent to it.
enum class trust {
  /// The key `outgoing::pin`.
  pin,
  /// A certificate under `outgoing::ca_file`, or else under the system's authorities.
  authority,
  anyone
};

struct outgoing {
  std::string method = "GET";
  std::string url;
  std::string body;
  /// "Name: text".
  std::vector<std::string> headers;
  trust peer = trust::pin;
  std::string pin;
  std::string ca_file;
  /// Decides `incoming::vouched_for`, and refuses nobody.
  std::shared_ptr<const authority> ask;
  std::chrono::milliseconds connect_timeout{5000};
  std::chrono::milliseconds timeout{30000};
  std::size_t max_reply_bytes = 8 << 20;
  /// The address of ours to connect from; empty for any.
  std::string source;
  /// For a request that must not go out twice: libcurl repeats one whose reused connection closes.
  bool fresh_connection = false;
  /// It changes something, and is not sent once the process has lost its authority.
  bool acts = false;
};

struct incoming {
  /// Header names are in lower case.
  http_reply reply;
  /// Empty for plain HTTP.
  std::string pin;
  bool vouched_for = false;
};

struct transport_fault {
  enum class cause {
    /// Refused, unroutable, unresolvable, or silent before the request could be sent.
    no_connection,
    /// Cut off or garbled; another try may work.
    interrupted,
    timed_out,
    too_large,
    untrusted
  };
  cause what = cause::no_connection;
  /// The same fault gives the same text.
  std::string reason;
};

using outcome = std::expected<incoming, transport_fault>;

class transfer {
 public:
  transfer();
  ~transfer();
  transfer(const transfer&) = delete;
  transfer& operator=(const transfer&) = delete;

  /// The easy handle, which the caller runs between `prepare` and `finish`.
  void* handle() const { return handle_; }
  void prepare(outgoing request);
  outcome finish(int curl_code);

 private:
  void set_method();
  void set_headers();
  void set_trust();
  bool accept_peer();
  bool take_header(std::string_view line);
  bool take_body(std::string_view piece);
  transport_fault explain(int curl_code) const;

  void* handle_;
  curl_slist* header_list_ = nullptr;
  outgoing request_;
  incoming received_;
  std::size_t header_bytes_ = 0;
  bool connected_ = false;
  bool too_large_ = false;
};

/// The text of a header whose name is given in lower case, or nothing.
std::string_view header_of(const http_reply& reply, std::string_view name);

/// What precedes the path.
std::string_view origin_in(std::string_view url);

/// Must precede any other use of libcurl.
void initialise_curl();

}  // namespace muster::http
