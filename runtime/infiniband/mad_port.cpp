#include "runtime/infiniband/mad_port.hpp"

#include <infiniband/mad.h>
#include <infiniband/umad.h>

#include <algorithm>
#include <map>

namespace muster::infiniband {
namespace {

/// Management packets have no flow control, so a switch drops what it has no room for.
constexpr std::size_t max_outstanding = 4;
/// The kernel reports a timeout by itself; this is for when it does not.
constexpr int patience_ms = 2000 + mad_port::timeout_ms * (mad_port::retries + 1);
constexpr std::size_t buffer_bytes = 1024;
/// Where the attribute starts, in either class.
constexpr std::size_t data_offset = 64;

struct alignas(8) buffer : std::array<std::uint8_t, buffer_bytes> {};

}  // namespace

result<mad_port> mad_port::open(const std::string& device, int port) {
  std::array<int, 3> classes{IB_SMI_CLASS, IB_SMI_DIRECT_CLASS, IB_PERFORMANCE_CLASS};
  auto name = device;
  auto* opened =
      mad_rpc_open_port(name.empty() ? nullptr : name.data(), port, classes.data(), classes.size());
  if (opened == nullptr)
    return fail(error_kind::unavailable,
                "cannot open the InfiniBand port; it needs ib_umad, and access to /dev/infiniband");
  mad_port made;
  made.port_ = {opened, mad_rpc_close_port};
  return made;
}

bool mad_port::send(const question& one, std::uint32_t ticket) const {
  const bool is_counter = one.lid != 0;
  ib_rpc_t call{};
  call.mgtclass = is_counter ? IB_PERFORMANCE_CLASS : IB_SMI_DIRECT_CLASS;
  call.method = IB_MAD_METHOD_GET;
  call.attr = {one.attribute, is_counter ? 0 : one.modifier};
  call.dataoffs = data_offset;
  call.datasz = IB_SMP_DATA_SIZE;
  call.trid = ticket;
  ib_portid_t to{};
  std::array<std::uint8_t, IB_SMP_DATA_SIZE> payload{};
  if (is_counter) {
    ib_portid_set(&to, one.lid, 1, static_cast<int>(IB_DEFAULT_QP1_QKEY));
    mad_set_field(payload.data(), 0, IB_PC_PORT_SELECT_F, one.modifier);
  } else if (one.path.size() < IB_SUBNET_PATH_HOPS_MAX) {
    to.drpath = {.cnt = static_cast<int>(one.path.size()), .drslid = 0xffff, .drdlid = 0xffff};
    std::ranges::copy(one.path, to.drpath.p + 1);
  } else {
    return false;
  }
  buffer packet{};
  const int length = mad_build_pkt(packet.data(), &call, &to, nullptr, payload.data());
  return length > 0 &&
         umad_send(mad_rpc_portid(port_.get()), mad_rpc_class_agent(port_.get(), call.mgtclass),
                   packet.data(), length, timeout_ms, retries) == 0;
}

void mad_port::ask(std::vector<question>& all) const {
  static std::uint32_t last_ticket = 0;
  std::map<std::uint32_t, question*> waiting;
  for (auto next = all.begin(); next != all.end() || !waiting.empty();) {
    if (next != all.end() && waiting.size() < max_outstanding) {
      if (send(*next, ++last_ticket))
        waiting[last_ticket] = &*next;
      ++next;
      continue;
    }
    buffer packet{};
    int length = IB_MAD_SIZE;
    if (umad_recv(mad_rpc_portid(port_.get()), packet.data(), &length, patience_ms) < 0) {
      waiting.clear();
      continue;
    }
    auto* const mad = static_cast<std::uint8_t*>(umad_get_mad(packet.data()));
    // The kernel keeps the upper half for itself.
    const auto found =
        waiting.extract(static_cast<std::uint32_t>(mad_get_field64(mad, 0, IB_MAD_TRID_F)));
    if (!found || umad_status(packet.data()) != 0 || mad_get_field(mad, 0, IB_DRSMP_STATUS_F) != 0)
      continue;
    found.mapped()->is_answered = true;
    std::copy_n(mad + data_offset, found.mapped()->answer.size(), found.mapped()->answer.begin());
  }
}

}  // namespace muster::infiniband
