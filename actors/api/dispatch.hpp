// From an HTTP request to a route's call: who asks, whether they may, and with what parameters.
#pragma once

#include "actors/support/subsystem.hpp"
#include "messages/worker_pool.hpp"
#include "runtime/http/server.hpp"

namespace muster::api {

/// Needs no body, so that strangers cannot make the hub read one. Returns the refusal, if any.
std::optional<http_reply> screen(const hub_context& hub, const http_request& request);

/// For a request to a route whose body is streamed, what takes that body on the workers. Else null.
http::body_stream stream_of(const hub_context& hub, worker_pool& workers,
                            const http_request& request);

/// May block.
void dispatch(const hub_context& hub, http_request request, const http::responder& respond);

}  // namespace muster::api
