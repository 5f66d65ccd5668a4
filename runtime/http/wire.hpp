// HTTP/1.1 as bytes: reads requests from them and writes replies into them. No I/O.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "messages/http.hpp"

namespace muster::http {

/// The most that the request line and the headers may take together.
inline constexpr std::size_t max_header_bytes = 64 << 10;

/// Reads one request.
class request_reader {
 public:
  enum class step {
    needs_input,
    /// `request` is complete but for its body. Reported once.
    has_header,
    has_request,
    malformed,
    header_too_large,
    body_too_large
  };

  explicit request_reader(std::size_t max_body_bytes);
  ~request_reader();

  /// Takes what it can use from the front of `input`.
  step read(std::string& input);
  bool is_complete() const;
  bool keep_alive() const;
  /// By its announced length, or by that of its chunks so far.
  bool is_too_large() const;
  /// For a caller that empties `request.body` as it fills.
  void lift_body_limit();

  http_request request;

 private:
  struct parser;
  std::unique_ptr<parser> parser_;
  std::uint64_t max_body_bytes_;
};

std::string format_header(const http_reply& reply, bool keep_alive, std::uint64_t body_bytes);
std::string format_reply(const http_reply& reply, bool keep_alive, bool with_body);

/// A reply whose body is {"error": MESSAGE}.
http_reply refusal(unsigned status, std::string_view message);

}  // namespace muster::http
