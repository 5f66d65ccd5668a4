// The listener that firmware talks to. It cannot know who asks, so it serves only scripts and
// images, and no request makes it read or write the store.
#pragma once

#include "actors/boot/image_store.hpp"
#include "actors/boot/lease_watch.hpp"
#include "actors/boot/rules/catalog.hpp"
#include "actors/support/subsystem.hpp"
#include "runtime/http/server.hpp"

namespace muster::boot {

class boot_service {
 public:
  boot_service(hub_context& hub, catalog& known, const image_store& images,
               const lease_watch& leases)
      : hub_{hub}, known_{known}, images_{images}, leases_{leases} {}

  result<> start();
  void stop() { server_.reset(); }

  /// The host may be a wildcard.
  const endpoint& address() const { return address_; }

 private:
  void handle(http_request request, http::file_responder respond);
  void serve(const catalog::contents& known, const http_request& request,
             const http::file_responder& respond) const;
  result<std::string> script(const catalog::contents& known, const http_request& request) const;
  std::string hub_param(const http_request& request) const;
  std::vector<std::string> enrolment_params(const catalog::contents& known,
                                            const http_request& request,
                                            const location& node) const;
  std::vector<std::string> discovery_params(const http_request& request,
                                            const std::string& mac) const;
  result<> send_image(const catalog::contents& known, const http_request& request,
                      const http::file_responder& respond) const;
  result<std::string> show_scripts(const api_call& call) const;

  hub_context& hub_;
  catalog& known_;
  const image_store& images_;
  const lease_watch& leases_;
  endpoint address_;
  std::string url_;
  /// Requests may come before `start` has learnt it.
  std::atomic<std::uint16_t> port_ = 0;
  mutable std::mutex sent_mutex_;
  /// When each node last got a script.
  mutable std::unordered_map<std::string, timestamp> sent_;
  std::unique_ptr<http::server> server_;
};

}  // namespace muster::boot
