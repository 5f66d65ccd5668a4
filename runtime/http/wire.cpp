// The only file that includes Beast, whose parser it uses.
#include "runtime/http/wire.hpp"

#include <algorithm>
#include <charconv>
#include <iterator>
#include <limits>

#include <boost/beast/http/basic_parser.hpp>
#include <boost/beast/http/status.hpp>

#include "messages/text.hpp"
#include "messages/value.hpp"

namespace muster::http {
namespace {

namespace beast = boost::beast;

/// What the chunk headers and trailers of a body may take while they are incomplete.
constexpr std::size_t max_unparsed_bytes = max_header_bytes;
constexpr auto no_limit = std::numeric_limits<std::uint64_t>::max();

bool may_have_body(const http_reply& reply) {
  return reply.status != 204 && reply.status != 304;
}

std::string_view view(beast::string_view text) {
  return {text.data(), text.size()};
}

std::string percent_decode(std::string_view text) {
  std::string plain;
  for (std::size_t at = 0; at < text.size(); ++at) {
    unsigned char byte = 0;
    if (text[at] == '%' && at + 2 < text.size() &&
        std::from_chars(&text[at + 1], &text[at + 2] + 1, byte, 16).ptr == &text[at + 2] + 1) {
      plain += static_cast<char>(byte);
      at += 2;
    } else {
      plain += text[at] == '+' ? ' ' : text[at];
    }
  }
  return plain;
}

void read_target(std::string_view target, http_request& request) {
  const auto mark = target.find('?');
  request.path = target.substr(0, mark);
  if (mark == std::string_view::npos)
    return;
  for (const auto pair : split(target.substr(mark + 1), '&')) {
    const auto name = pair.substr(0, pair.find('='));
    if (name.empty())
      continue;
    const auto text = percent_decode(pair.substr(std::min(name.size() + 1, pair.size())));
    const auto [entry, fresh] = request.query.try_emplace(percent_decode(name), text);
    if (fresh)
      continue;
    auto& all = request.repeated[entry->first];
    if (all.empty())
      all.push_back(entry->second);
    entry->second = all.emplace_back(text);
  }
}

/// Leaves out what would end the line, and let a header's text pass for another header.
void append_header(std::string& out, std::string_view name, std::string_view text) {
  const auto on_line = [](char letter) { return letter != '\r' && letter != '\n'; };
  std::ranges::copy_if(name, std::back_inserter(out), on_line);
  out += ": ";
  std::ranges::copy_if(text, std::back_inserter(out), on_line);
  out += "\r\n";
}

}  // namespace

struct request_reader::parser final : beast::http::basic_parser<true> {
  using text = beast::string_view;
  using fault = beast::error_code;

  explicit parser(http_request& into) : request{into} {}

  void on_request_impl(beast::http::verb, text method, text target, int, fault&) override {
    request.method = view(method);
    read_target(view(target), request);
  }
  void on_field_impl(beast::http::field, text name, text content, fault&) override {
    // A trailer must not change a header that was screened already.
    if (in_body)
      return;
    const auto [entry, fresh] = request.headers.try_emplace(to_lower(view(name)), view(content));
    if (!fresh)
      entry->second.append(", ").append(view(content));
  }
  std::size_t on_body_impl(text piece, fault&) override {
    request.body += view(piece);
    return piece.size();
  }
  std::size_t on_chunk_body_impl(std::uint64_t, text piece, fault& error) override {
    return on_body_impl(piece, error);
  }
  void on_header_impl(fault&) override { in_body = true; }
  void on_response_impl(int, text, int, fault&) override {}
  void on_body_init_impl(const boost::optional<std::uint64_t>&, fault&) override {}
  void on_chunk_header_impl(std::uint64_t size, text, fault&) override {
    chunk_bytes += std::min(size, no_limit - chunk_bytes);
  }
  void on_finish_impl(fault&) override {}

  http_request& request;
  bool in_body = false;
  std::size_t header_bytes = 0;
  std::uint64_t chunk_bytes = 0;
};

request_reader::request_reader(std::size_t max_body_bytes)
    : parser_{std::make_unique<parser>(request)}, max_body_bytes_{max_body_bytes} {
  parser_->header_limit(max_header_bytes);
  // Beast would refuse a long body before the header has shown whether it is to be streamed.
  parser_->body_limit(no_limit);
}

request_reader::~request_reader() = default;

request_reader::step request_reader::read(std::string& input) {
  const bool had_header = parser_->is_header_done();
  std::size_t used = 0;
  beast::error_code fault;
  while (!fault && !parser_->is_done() && used < input.size() &&
         parser_->is_header_done() == had_header)
    used += parser_->put(boost::asio::const_buffer{&input[used], input.size() - used}, fault);
  input.erase(0, used);

  // Beast's own limit counts only what it has not consumed yet.
  if (!had_header)
    parser_->header_bytes += used;
  if (fault == beast::http::error::header_limit || parser_->header_bytes > max_header_bytes)
    return step::header_too_large;
  if (had_header && is_too_large())
    return step::body_too_large;
  if (fault && (fault != beast::http::error::need_more || input.size() > max_unparsed_bytes))
    return step::malformed;
  if (parser_->is_header_done() != had_header)
    return step::has_header;
  return parser_->is_done() ? step::has_request : step::needs_input;
}

bool request_reader::is_complete() const {
  return parser_->is_done();
}

bool request_reader::keep_alive() const {
  return parser_->keep_alive();
}

bool request_reader::is_too_large() const {
  return std::max(parser_->content_length().value_or(0), parser_->chunk_bytes) > max_body_bytes_;
}

void request_reader::lift_body_limit() {
  max_body_bytes_ = no_limit;
}

std::string format_header(const http_reply& reply, bool keep_alive, std::uint64_t body_bytes) {
  std::string out;
  out.reserve(reply.body.size() + 256);
  fmt::format_to(std::back_inserter(out), "HTTP/1.1 {} {}\r\nConnection: {}\r\n", reply.status,
                 view(beast::http::obsolete_reason(beast::http::int_to_status(reply.status))),
                 keep_alive ? "keep-alive" : "close");
  if (may_have_body(reply))
    fmt::format_to(std::back_inserter(out), "Content-Length: {}\r\n", body_bytes);
  if (may_have_body(reply) && !reply.content_type.empty())
    append_header(out, "Content-Type", reply.content_type);
  for (const auto& [name, text] : reply.headers)
    append_header(out, name, text);
  out += "\r\n";
  return out;
}

std::string format_reply(const http_reply& reply, bool keep_alive, bool with_body) {
  auto out = format_header(reply, keep_alive, reply.body.size());
  if (may_have_body(reply) && with_body)
    out += reply.body;
  return out;
}

http_reply refusal(unsigned status, std::string_view message) {
  return {.status = status, .body = to_json(value::object{{"error", message}})};
}

}  // namespace muster::http
