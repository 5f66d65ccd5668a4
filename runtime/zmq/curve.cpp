#include "runtime/zmq/curve.hpp"

#include "messages/error.hpp"
#include "runtime/zmq/sockets.hpp"

namespace muster {

curve_keys curve_keys_of(const std::array<unsigned char, 32>& secret) {
  const auto secret_key = sockets::to_z85(secret.data());
  std::array<char, 41> public_key{};
  ensure(zmq_curve_public(public_key.data(), secret_key.c_str()) == 0, "ZeroMQ has CURVE");
  return {public_key.data(), secret_key};
}

curve_keys random_curve_keys() {
  std::array<char, 41> public_key{};
  std::array<char, 41> secret_key{};
  ensure(zmq_curve_keypair(public_key.data(), secret_key.data()) == 0, "ZeroMQ has CURVE");
  return {public_key.data(), secret_key.data()};
}

bool is_curve_key(std::string_view text) {
  constexpr std::size_t length = 40;
  std::array<std::uint8_t, 32> bytes{};
  return text.size() == length && !text.contains('\0') &&
         zmq_z85_decode(bytes.data(), std::string{text}.c_str()) != nullptr;
}

}  // namespace muster
