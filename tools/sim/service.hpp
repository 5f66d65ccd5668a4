// What a controller answers to a Redfish request: logins, sessions, the account, subscriptions,
// resets, paging and $expand. No I/O.
#pragma once

#include <map>
#include <memory>
#include <string>

#include "messages/http.hpp"
#include "messages/observation.hpp"
#include "tools/sim/page.hpp"
#include "tools/sim/recording.hpp"

namespace muster::sim {

struct service_options {
  /// What every controller accepts until its password is changed.
  login factory{"root", "factory"};
  bool basic = true;
  bool sessions = true;
  /// The most members in one page of a collection.
  std::size_t page_size = 16;
  /// By a controller's xname; the one under "" is for all the others.
  std::map<std::string, std::shared_ptr<const recording>> recordings;
};

class service {
 public:
  service(const room& place, service_options options)
      : room_{place}, options_{std::move(options)} {}

  /// Adds to `told` what the request changed.
  http_reply answer(site& controller, const http_request& request, news& told);
  std::uint64_t refused_logins() const { return refused_logins_; }

 private:
  login login_of(const card& board) const;
  bool is_authorized(const card& board, const http_request& request);
  http_reply unauthorized() const;
  http_reply open_session(card& board, const page& at, const value& body);
  http_reply change(site& controller, const page& at, const http_request& request,
                    news& told) const;
  http_reply read(const site& controller, const page& at, const text_map& query) const;
  value find(const site& controller, const page& at) const;
  value find_in_services(const card& board, const page& at) const;

  const room& room_;
  service_options options_;
  std::uint64_t refused_logins_ = 0;
};

}  // namespace muster::sim
