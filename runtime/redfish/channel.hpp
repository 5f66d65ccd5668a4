// The requests of one call to one controller: retries what may pass, and tells a resource that
// fails from a controller that is gone. It lives on the engine's thread.
#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <string>

#include "runtime/http/engine.hpp"
#include "runtime/redfish/client.hpp"
#include "runtime/redfish/reply.hpp"

namespace muster::redfish {

class channel : public std::enable_shared_from_this<channel> {
 public:
  /// A failure means that nothing more can be asked of the controller.
  using handler = callback<reply>;

  channel(http::engine& engine, const options& settings, std::string origin, std::string pin);

  /// Accepts any certificate from now on, and so carries no credentials.
  void trust_anyone(std::shared_ptr<const http::authority> authority);

  /// `authorization` is a whole header, or empty.
  void send(request asked, std::string authorization, handler done);
  /// Tries once and briefly, even out of time or after `close`.
  void send_last(const request& asked, const std::string& authorization,
                 std::function<void()> done);
  /// No more retries.
  void close() { closed_ = true; }

  const std::string& origin() const { return origin_; }
  /// Of the latest reply.
  const certificate& shown() const { return shown_; }
  bool is_out_of_time() const;

  /// Called at the first reply.
  std::function<void()> on_first_reply;

 private:
  using clock = std::chrono::steady_clock;
  struct attempt {
    request asked;
    std::string authorization;
    handler done;
    unsigned retries = 0;
    bool redirected = false;
  };
  using attempt_ptr = std::shared_ptr<attempt>;

  http::outgoing prepare(const request& asked, const std::string& authorization) const;
  void start(const attempt_ptr& again);
  void on_reply(const attempt_ptr& current, http::incoming received);
  void on_fault(const attempt_ptr& current, const http::transport_fault& fault);
  bool follow_slash(const attempt_ptr& current, const reply& answer);
  bool retry(const attempt_ptr& current, unsigned most, std::chrono::milliseconds at_least = {});

  http::engine& engine_;
  const options& settings_;
  std::string origin_;
  std::string pin_;
  http::trust trust_ = http::trust::pin;
  std::shared_ptr<const http::authority> authority_;
  certificate shown_;
  clock::time_point deadline_;
  /// What is left for the pauses before retries.
  std::chrono::milliseconds patience_;
  unsigned timeouts_ = 0;
  bool answered_ = false;
  bool closed_ = false;
};

}  // namespace muster::redfish
