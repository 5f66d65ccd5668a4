// Carries out what controllers' actors ask of the store and of the devices, and hears the events
// that the devices send back.
#pragma once

#include <mutex>

#include "actors/hardware/actors.hpp"
#include "actors/support/controller_clients.hpp"
#include "actors/support/subsystem.hpp"
#include "runtime/http/server.hpp"

namespace muster::hardware {

class request_performer {
 public:
  explicit request_performer(hub_context& hub);

  /// Opens the listener for Redfish events. Each event is only a hint to walk again.
  result<> listen();
  void stop_listening() { listener_.reset(); }

  void perform(const std::string& controller, controller_request request, controller_reply reply);
  void find_access(std::string controller, std::function<void(result<controller_access>)> done);

 private:
  void start(const std::string& controller, ask_access asked, controller_reply reply);
  void start(const std::string& controller, ask_contact asked, controller_reply reply);
  void start(const std::string& controller, ask_observation asked, controller_reply reply);
  void start(const std::string& controller, ask_record asked, controller_reply reply);
  void start(const std::string& controller, const ask_rotation& asked, controller_reply reply);
  void start(const std::string& controller, ask_subscription asked, controller_reply reply);
  void rotate(const std::string& controller, const ask_rotation& asked,
              const controller_reply& reply);
  void store_rotation(const std::string& controller, const std::string& by, controller_reply reply);

  void call(device_call made, device_reply reply);
  /// Only the controller that was told this path can know it.
  std::string event_path(std::string_view controller) const;

  hub_context& hub_;
  trust_policy policy_;
  std::mutex mutex_;
  /// A rotation outlasts a move of its actor. The newest life's request waits for its end, or its
  /// walk would have the password changed under it.
  std::map<std::string, std::optional<std::pair<controller_request, controller_reply>>> rotating_;
  endpoint listening_at_;
  std::unique_ptr<http::server> listener_;
  controller_clients clients_;
};

}  // namespace muster::hardware
