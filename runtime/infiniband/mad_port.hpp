// Asks many questions of a fabric, a few at a time. It can only send Get, and so changes nothing.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "messages/error.hpp"

struct ibmad_port;

namespace muster::infiniband {

struct question {
  unsigned attribute = 0;
  unsigned modifier = 0;
  /// The exit ports of a directed route, a byte each.
  std::string path;
  /// If it is set, the question goes to the performance agent there, about the port in `modifier`.
  std::uint16_t lid = 0;

  bool is_answered = false;
  std::array<std::uint8_t, 64> answer{};
};

class mad_port {
 public:
  static constexpr unsigned timeout_ms = 200;
  static constexpr unsigned retries = 2;

  static result<mad_port> open(const std::string& device, int port);

  void ask(std::vector<question>& all) const;

 private:
  bool send(const question& one, std::uint32_t ticket) const;

  std::shared_ptr<ibmad_port> port_;
};

}  // namespace muster::infiniband
