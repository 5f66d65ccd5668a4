#include "runtime/infiniband/port_info.hpp"

#include <infiniband/mad.h>

#include <bit>

namespace muster::infiniband {
namespace {

using fabric::speed;

constexpr unsigned is_manager = 1U << 1U;
constexpr unsigned has_extended_speeds = 1U << 14U;
constexpr unsigned has_second_mask = 1U << 15U;
constexpr unsigned has_second_extension = 1U << 11U;
/// This libibmad has no names for the second extension's fields, which fill this byte.
constexpr std::size_t second_extension_byte = 56;
/// In it, from the top: a reserved bit, and 2 active, 2 supported and 3 enabled ones.
constexpr unsigned xdr_is_active = 3U << 5U;
constexpr unsigned xdr_is_supported = 2U << 3U;
constexpr unsigned xdr_is_enabled = 2U;
/// In LinkSpeedExtEnabled, this is a code and no set of bits.
constexpr unsigned extended_speeds_disabled = 30;

unsigned field(attribute info, MAD_FIELDS which) {
  return mad_get_field(const_cast<std::uint8_t*>(info.data()), 0, which);
}

/// Turns bit N of `code` into the bit that the Nth of `meanings` names.
unsigned spread(unsigned code, std::initializer_list<unsigned> meanings) {
  unsigned bits = 0;
  for (const auto meaning : meanings) {
    bits |= (code & 1U) << meaning;
    code >>= 1U;
  }
  return bits;
}

constexpr unsigned bit_of(speed lane) {
  return static_cast<unsigned>(lane);
}

rate_set set_of(unsigned widths, unsigned plain, unsigned vendor, unsigned extended, bool has_xdr) {
  using enum speed;
  return {spread(widths, {1, 4, 8, 12, 2}),
          spread(plain, {bit_of(sdr), bit_of(ddr), bit_of(qdr)}) | spread(vendor, {bit_of(fdr10)}) |
              spread(extended, {bit_of(fdr), bit_of(edr), bit_of(hdr), bit_of(ndr)}) |
              spread(has_xdr ? 1 : 0, {bit_of(xdr)})};
}

std::int64_t mix(std::int64_t digest, std::uint64_t number) {
  constexpr std::uint64_t prime = 0x100000001b3;
  return static_cast<std::int64_t>((static_cast<std::uint64_t>(digest) ^ (number + 1)) * prime);
}

}  // namespace

fabric::rate rate_set::best() const {
  return {static_cast<std::uint8_t>(std::bit_width(widths >> 1U)),
          static_cast<speed>(std::bit_width(speeds >> 1U))};
}

port_facts facts_in(attribute info, attribute capabilities, attribute vendor) {
  const auto mask = field(capabilities, IB_PORT_CAPMASK_F);
  const auto extended = [&](MAD_FIELDS which) {
    return (mask & has_extended_speeds) != 0 ? field(info, which) : 0;
  };
  const bool has_second = (mask & has_second_mask) != 0 &&
                          (field(capabilities, IB_PORT_CAPMASK2_F) & has_second_extension) != 0;
  const unsigned second = has_second ? info[second_extension_byte] : 0;
  const auto enabled = extended(IB_PORT_LINK_SPEED_EXT_ENABLED_F);
  const auto state = field(info, IB_PORT_STATE_F);
  return {
      state <= 4 ? static_cast<fabric::port_state>(state) : fabric::port_state::active,
      set_of(field(info, IB_PORT_LINK_WIDTH_ACTIVE_F), field(info, IB_PORT_LINK_SPEED_ACTIVE_F),
             field(vendor, IB_MLNX_EXT_PORT_LINK_SPEED_ACTIVE_F),
             extended(IB_PORT_LINK_SPEED_EXT_ACTIVE_F), (second & xdr_is_active) != 0),
      set_of(field(info, IB_PORT_LINK_WIDTH_ENABLED_F), field(info, IB_PORT_LINK_SPEED_ENABLED_F),
             field(vendor, IB_MLNX_EXT_PORT_LINK_SPEED_ENABLED_F),
             enabled == extended_speeds_disabled ? 0 : enabled, (second & xdr_is_enabled) != 0),
      set_of(field(info, IB_PORT_LINK_WIDTH_SUPPORTED_F),
             field(info, IB_PORT_LINK_SPEED_SUPPORTED_F),
             field(vendor, IB_MLNX_EXT_PORT_LINK_SPEED_SUPPORTED_F),
             extended(IB_PORT_LINK_SPEED_EXT_SUPPORTED_F), (second & xdr_is_supported) != 0)};
}

bool runs_manager(attribute info) {
  return (field(info, IB_PORT_CAPMASK_F) & is_manager) != 0;
}

std::int64_t digest_port(std::int64_t digest, attribute info) {
  digest = mix(digest, field(info, IB_PORT_STATE_F));
  if (field(info, IB_PORT_STATE_F) == static_cast<unsigned>(fabric::port_state::down))
    return digest;
  for (const auto which : {IB_PORT_LID_F, IB_PORT_LMC_F, IB_PORT_LINK_WIDTH_ACTIVE_F,
                           IB_PORT_LINK_SPEED_ACTIVE_F, IB_PORT_LINK_SPEED_EXT_ACTIVE_F})
    digest = mix(digest, field(info, which));
  return mix(mix(digest, info[second_extension_byte]), runs_manager(info) ? 1 : 0);
}

std::int64_t digest_manager(std::int64_t digest, attribute info) {
  return mix(mix(digest, field(info, IB_SMINFO_STATE_F)), field(info, IB_SMINFO_PRIO_F));
}

fabric::manager manager_in(attribute info) {
  return {.priority = static_cast<std::uint8_t>(field(info, IB_SMINFO_PRIO_F)),
          .state = static_cast<fabric::manager_state>(field(info, IB_SMINFO_STATE_F) & 3U)};
}

}  // namespace muster::infiniband
