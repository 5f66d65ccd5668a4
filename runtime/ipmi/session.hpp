// One lanplus session, at the administrator's level. Everything here blocks.
#pragma once

#include <chrono>
#include <cstdint>
#include <expected>
#include <memory>
#include <stop_token>
#include <vector>

#include "messages/observation.hpp"
#include "runtime/ipmi/socket.hpp"

struct ipmi_ctx;

namespace muster::ipmi {

template <class T>
using outcome = std::expected<T, failure>;
using bytes = std::vector<std::uint8_t>;

inline constexpr std::size_t max_user_bytes = 16;
inline constexpr std::size_t max_password_bytes = 20;

/// A controller that has just answered.
struct peer {
  socket_address address;
  std::vector<login> logins;
  std::chrono::milliseconds timeout;
  std::stop_token stop;
};

struct command {
  std::uint8_t function = 0;
  std::uint8_t number = 0;
  std::string_view name;
};

struct answer {
  /// The completion code, which is 0 for success.
  std::uint8_t code = 0;
  bytes data;
};

class session {
 public:
  /// Tries the logins in order, each with cipher suite 17 or else 3. Each is refused at most once.
  static outcome<session> open(const peer& with);

  /// Fails only if there is no answer.
  outcome<answer> ask(const command& what, const bytes& data = {});
  /// Also fails for a completion code, and for fewer than `at_least` bytes.
  outcome<bytes> demand(const command& what, const bytes& data = {}, std::size_t at_least = 0);

  std::size_t working_login() const { return login_; }
  int cipher_suite() const { return cipher_suite_; }
  ipmi_ctx* context() const { return context_.get(); }
  /// The client is going away, or the call has taken too long.
  bool is_out_of_time() const;

 private:
  struct closer {
    void operator()(ipmi_ctx* context) const;
  };

  /// Returns FreeIPMI's error number.
  int log_in(const peer& with, int cipher_suite);

  std::unique_ptr<ipmi_ctx, closer> context_;
  std::size_t login_ = 0;
  int cipher_suite_ = 0;
  std::stop_token stop_;
  std::chrono::steady_clock::time_point deadline_;
};

std::string explain(const command& what, std::uint8_t code);

}  // namespace muster::ipmi
