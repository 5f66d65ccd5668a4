// Past its bounds the log stops, and the counts go on.
#include "tools/sim/traffic.hpp"

#include <algorithm>
#include <utility>

#include "runtime/http/fetch.hpp"

namespace muster::sim {
namespace {

constexpr std::size_t max_logged_requests = 2'000'000;
constexpr std::size_t max_distinct_lines = 20'000;
constexpr std::size_t max_line_bytes = 2048;

void append_encoded(std::string& out, std::string_view text) {
  for (const char letter : text) {
    if (std::string_view{"$*()="}.contains(letter))
      out += letter;
    else
      out += http::percent_encode({&letter, 1});
  }
}

std::string line_of(const http_request& request) {
  auto line = request.method + " " + request.path;
  char separator = '?';
  for (const auto& [name, text] : request.query) {
    line += std::exchange(separator, '&');
    append_encoded(line, name);
    line += '=';
    append_encoded(line, text);
  }
  return line;
}

}  // namespace

void traffic::count(const site& controller, const http_request& request) {
  auto& own = tallies_[&controller];
  own.connections += request.number_on_connection == 1 ? 1 : 0;
  ++own.requests;
  if (overflowed_)
    return;
  auto line = line_of(request);
  overflowed_ = log_.size() >= max_logged_requests || lines_.size() >= max_distinct_lines ||
                line.size() > max_line_bytes;
  log_.emplace_back(&controller, &*lines_.insert(std::move(line)).first);
}

value traffic::summary() const {
  tally total;
  tally most;
  for (const auto& [controller, own] : tallies_) {
    total = {total.connections + own.connections, total.requests + own.requests};
    most = {std::max(most.connections, own.connections), std::max(most.requests, own.requests)};
  }
  return value::object{{"controllers_asked", tallies_.size()},
                       {"connections", total.connections},
                       {"requests", total.requests},
                       {"most_connections", most.connections},
                       {"most_requests", most.requests}};
}

result<std::string> traffic::urls(std::uint16_t port) const {
  if (overflowed_)
    return fail(error_kind::conflict,
                "there were too many requests to keep; start again with --reset");
  std::string text;
  for (const auto& [controller, line] : log_) {
    const std::string_view whole = *line;
    const auto blank = whole.find(' ');
    text += fmt::format("{} https://{}:{}{}\n", whole.substr(0, blank), controller->address, port,
                        whole.substr(blank + 1));
  }
  return text;
}

}  // namespace muster::sim
