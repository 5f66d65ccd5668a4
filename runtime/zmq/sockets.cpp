#include "runtime/zmq/sockets.hpp"

namespace muster::sockets {

std::string to_z85(const void* key) {
  std::array<char, 41> text{};
  return zmq_z85_encode(text.data(), static_cast<const std::uint8_t*>(key), 32);
}

std::string url_of(const endpoint& where) {
  return "tcp://" +
         to_string(endpoint{where.host == "localhost" ? "127.0.0.1" : where.host, where.port});
}

bool send(zmq::socket_t& socket, std::string_view frame, bool more) {
  return zmq_send(socket.handle(), frame.data(), frame.size(),
                  ZMQ_DONTWAIT | (more ? ZMQ_SNDMORE : 0)) >= 0;
}

frames receive(zmq::socket_t& socket) {
  // More than any of our protocols has. The rest of such a message is dropped.
  constexpr std::size_t max_frames = 16;
  frames message;
  for (bool more = true; more;) {
    zmq::message_t frame;
    if (!socket.recv(frame, zmq::recv_flags::dontwait))
      break;
    more = frame.more();
    if (message.size() < max_frames)
      message.push_back(std::move(frame));
  }
  return message;
}

zmq::socket_t make_authenticator(zmq::context_t& context) {
  zmq::socket_t authenticator{context, zmq::socket_type::rep};
  authenticator.set(zmq::sockopt::linger, 0);
  authenticator.bind("inproc://zeromq.zap.01");
  return authenticator;
}

bool authenticate(zmq::socket_t& authenticator,
                  const std::function<bool(const std::string& key)>& admits) {
  const auto request = receive(authenticator);
  if (request.size() < 2)
    return false;
  const auto key = request.size() == 7 && request[6].size() == 32 ? to_z85(request[6].data()) : "";
  const std::string_view status = !key.empty() && admits(key) ? "200" : "400";
  for (const auto frame :
       {std::string_view{"1.0"}, request[1].to_string_view(), status, {}, std::string_view{key}})
    send(authenticator, frame, true);
  send(authenticator, {}, false);
  return true;
}

void serve(zmq::socket_t& socket, endpoint& where, const curve_keys& keys) {
  socket.set(zmq::sockopt::linger, 0);
  socket.set(zmq::sockopt::tcp_keepalive, 1);
  socket.set(zmq::sockopt::ipv6, where.host.contains(':'));
  socket.set(zmq::sockopt::zap_domain, "muster");
  socket.set(zmq::sockopt::curve_server, true);
  socket.set(zmq::sockopt::curve_secretkey, keys.secret_key);
  socket.bind(url_of(where));
  const auto bound = socket.get(zmq::sockopt::last_endpoint);
  where.port = static_cast<std::uint16_t>(std::stoi(bound.substr(bound.rfind(':') + 1)));
}

}  // namespace muster::sockets
