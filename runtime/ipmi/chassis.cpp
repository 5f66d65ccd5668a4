// Power and the boot device. The numbers are those of IPMI 2.0, section 28.
#include "messages/authority.hpp"
#include "runtime/ipmi/calls.hpp"
#include "runtime/ipmi/gate.hpp"

namespace muster::ipmi {
namespace {

constexpr command get_status{0x00, 0x01, "Get Chassis Status"};
constexpr command control{0x00, 0x02, "Chassis Control"};
constexpr command set_boot_option{0x00, 0x08, "Set System Boot Options"};
constexpr command get_boot_option{0x00, 0x09, "Get System Boot Options"};

/// In the order of `power_signal`.
constexpr std::array<std::uint8_t, 5> control_codes{0x01, 0x05, 0x00, 0x03, 0x04};
/// The controller gave up waiting for its own hardware, which may have acted all the same.
constexpr std::uint8_t timed_out = 0xc3;

constexpr std::uint8_t flag_clearing = 3;
constexpr std::uint8_t never_clear = 0x1f;
constexpr std::uint8_t boot_flags = 5;
constexpr std::uint8_t valid = 0x80;
constexpr std::uint8_t uefi = 0x20;
constexpr std::uint8_t device_bits = 0x3c;

std::optional<std::uint8_t> selector_of(boot_device device) {
  switch (device) {
    case boot_device::none:
      return 0x00;
    case boot_device::pxe:
      return 0x04;
    case boot_device::disk:
      return 0x08;
    case boot_device::cd:
      return 0x14;
    case boot_device::bios:
      return 0x18;
    case boot_device::usb:
      return 0x3c;
    default:
      return std::nullopt;
  }
}

std::unexpected<failure> cannot(std::string reason) {
  return std::unexpected{failure{failure_kind::bad_reply, std::move(reason)}};
}

}  // namespace

outcome<state> power_in(session& talk) {
  const auto status = talk.demand(get_status, {}, 1);
  if (!status)
    return std::unexpected{status.error()};
  return (status->front() & 1) != 0 ? state::on : state::off;
}

outcome<power_reading> read_chassis(const peer& with) {
  auto talk = session::open(with);
  const auto power = talk ? power_in(*talk) : std::unexpected{talk.error()};
  if (!power)
    return std::unexpected{power.error()};
  using enum power_signal;
  return power_reading{.power = *power, .offered = {on, shut_down, force_off, restart, nmi}};
}

outcome<receipt> control_chassis(peer with, power_signal signal) {
  gate only_once{with.address};
  if (!only_once.works())
    return cannot("cannot open a socket");
  with.address = only_once.entrance();
  auto talk = session::open(with);
  if (!talk)
    return std::unexpected{talk.error()};
  if (!authority::holds())
    return cannot("this process has lost its authority");
  only_once.pass_only_one();
  const auto got = talk->ask(control, {control_codes.at(static_cast<std::size_t>(signal))});
  only_once.pass_all();
  if (!got)
    return receipt{receipt::kind::unknown, got.error().reason};
  if (got->code == 0)
    return receipt{};
  return receipt{got->code == timed_out ? receipt::kind::unknown : receipt::kind::declined,
                 explain(control, got->code)};
}

outcome<void> choose_boot_device(const peer& with, boot_device device) {
  const auto selector = selector_of(device);
  if (!selector)
    return cannot(fmt::format("IPMI has no boot device {}", name_of(device)));
  auto talk = session::open(with);
  if (!talk)
    return std::unexpected{talk.error()};
  const auto read_flags = [&] { return talk->demand(get_boot_option, {boot_flags, 0, 0}, 4); };
  const auto before = read_flags();
  const std::uint8_t mode = before ? (*before)[2] & uefi : 0;
  // Otherwise the choice lapses after a minute. Not every controller has this option.
  if (const auto kept = talk->ask(set_boot_option, {flag_clearing, never_clear}); !kept)
    return std::unexpected{kept.error()};
  const std::uint8_t first = mode | (device == boot_device::none ? 0 : valid);
  const auto set = talk->demand(set_boot_option, {boot_flags, first, *selector, 0, 0, 0});
  const auto after = set ? read_flags() : set;
  if (!after)
    return std::unexpected{after.error()};
  if (((*after)[3] & device_bits) != *selector)
    return cannot("the controller took the boot device, and does not show it");
  return {};
}

}  // namespace muster::ipmi
