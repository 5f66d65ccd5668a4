// What our ZeroMQ sockets share. Only source files include this.
#pragma once

#include <functional>
#include <vector>

#include <zmq.hpp>

#include "messages/address.hpp"
#include "runtime/zmq/curve.hpp"

namespace muster::sockets {

using frames = std::vector<zmq::message_t>;

/// Of 32 bytes.
std::string to_z85(const void* key);
std::string url_of(const endpoint& where);

/// Neither blocks. `send` returns whether the frame was queued.
bool send(zmq::socket_t& socket, std::string_view frame, bool more);
frames receive(zmq::socket_t& socket);

/// Without it, CURVE would admit anybody who knows the server's public key. Make it before binding.
zmq::socket_t make_authenticator(zmq::context_t& context);
/// Answers one request, and returns false if there is none. A peer that is admitted has its key as
/// the User-Id of its messages.
bool authenticate(zmq::socket_t& authenticator,
                  const std::function<bool(const std::string& key)>& admits);

/// Binds a CURVE server, and fills in the port if it has picked one.
void serve(zmq::socket_t& socket, endpoint& where, const curve_keys& keys);

}  // namespace muster::sockets
