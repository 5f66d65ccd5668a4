// IPMI commands through Linux's ipmi_devintf.
#include <fcntl.h>
#include <linux/ipmi.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <system_error>

#include "tools/agent/local_controller.hpp"

namespace muster::agent {
namespace {

/// The driver itself gives up, with a completion code, after five seconds.
constexpr int patience_ms = 20'000;

result<bytes> exchange_on(int device, ipmi_command command, bytes data) {
  ipmi_system_interface_addr controller{IPMI_SYSTEM_INTERFACE_ADDR_TYPE, IPMI_BMC_CHANNEL, 0};
  ipmi_req request{
      reinterpret_cast<unsigned char*>(&controller),
      sizeof controller,
      0,
      {command.function, command.code, static_cast<unsigned short>(data.size()), data.data()}};
  bytes reply(IPMI_MAX_MSG_LENGTH);
  ipmi_addr sender{};
  ipmi_recv answer{.addr = reinterpret_cast<unsigned char*>(&sender),
                   .addr_len = sizeof sender,
                   .msg = {.data_len = IPMI_MAX_MSG_LENGTH, .data = reply.data()}};
  pollfd waiting{device, POLLIN, 0};
  errno = ETIMEDOUT;
  if (::ioctl(device, IPMICTL_SEND_COMMAND, &request) != 0 ||
      ::poll(&waiting, 1, patience_ms) != 1 ||
      ::ioctl(device, IPMICTL_RECEIVE_MSG_TRUNC, &answer) != 0)
    return fail(error_kind::unavailable, "the controller does not answer in-band: {}",
                std::generic_category().message(errno));
  reply.resize(answer.msg.data_len);
  return reply;
}

}  // namespace

ipmi_exchange ipmi_device(const std::string& path) {
  return [path](ipmi_command command, const bytes& data) -> result<bytes> {
    const int device = ::open(path.c_str(), O_RDWR | O_CLOEXEC);
    if (device < 0)
      return fail(error_kind::unavailable, "it finds no controller: {}: {}", path,
                  std::generic_category().message(errno));
    auto reply = exchange_on(device, command, data);
    ::close(device);
    return reply;
  };
}

}  // namespace muster::agent
