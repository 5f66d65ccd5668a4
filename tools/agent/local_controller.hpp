// A node's own controller, as its host reaches it over IPMI with no login.
#pragma once

#include <functional>
#include <map>

#include "messages/machine_report.hpp"

namespace muster::agent {

struct ipmi_command {
  std::uint8_t function = 0;
  std::uint8_t code = 0;

  bool operator==(const ipmi_command&) const = default;
};

inline constexpr ipmi_command chassis_control{0x00, 0x02};
inline constexpr ipmi_command get_channel_info{0x06, 0x42};
inline constexpr ipmi_command set_user_access{0x06, 0x43};
inline constexpr ipmi_command get_user_access{0x06, 0x44};
inline constexpr ipmi_command set_user_name{0x06, 0x45};
inline constexpr ipmi_command get_user_name{0x06, 0x46};
inline constexpr ipmi_command set_user_password{0x06, 0x47};
inline constexpr ipmi_command set_lan_parameter{0x0c, 0x01};
inline constexpr ipmi_command get_lan_parameter{0x0c, 0x02};

enum class lan_parameter : std::uint8_t {
  set_in_progress = 0,
  ip = 3,
  ip_source = 4,
  mac = 5,
  mask = 6,
  gateway = 12
};

using bytes = std::vector<std::uint8_t>;
/// Gives the reply, which begins with its completion code. It fails only if there is none.
using ipmi_exchange = std::function<result<bytes>(ipmi_command, const bytes& data)>;

/// Through the kernel's driver. The device is opened for each command, so it may appear late.
ipmi_exchange ipmi_device(const std::string& path);

class local_controller {
 public:
  explicit local_controller(ipmi_exchange exchange) : exchange_{std::move(exchange)} {}

  // These change nothing.
  result<std::vector<lan_port>> read_ports();
  /// The name of the first administrator, whose password is as a rule the factory's; else the name
  /// of the account that `apply` would make. It follows `read_ports`.
  result<std::string> find_account();

  /// Sets that account's password, and then the address. It is safe to repeat.
  result<> apply(const controller_setup& setup);
  result<> power_off();

 private:
  /// The reply without its completion code, of at least `size` bytes.
  result<bytes> call(std::string_view what, ipmi_command command, const bytes& data,
                     std::size_t size = 0);
  result<bytes> read_parameter(std::uint8_t channel, lan_parameter which, std::size_t size);
  result<> set_password(std::uint8_t channel, const std::string& password);
  result<> set_address(std::uint8_t channel, const controller_setup& setup);

  ipmi_exchange exchange_;
  /// By MAC.
  std::map<std::string, std::uint8_t> channels_;
  std::uint8_t first_channel_ = 0;
  std::uint8_t user_ = 0;
  bool is_new_user_ = false;
};

}  // namespace muster::agent
