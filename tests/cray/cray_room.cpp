#include "tests/cray/cray_room.hpp"

#include <algorithm>

#include <boost/test/unit_test.hpp>

#include "messages/text.hpp"
#include "runtime/http/fetch.hpp"

namespace muster::test {

http_answer cray_room::ask(std::string_view request, std::string body) {
  return ask_as(client_info()["token"].text(), request, std::move(body));
}

http_answer cray_room::ask_as(const std::string& token, std::string_view request, std::string body,
                              words headers) {
  const auto pieces = split(request, ' ');
  std::ranges::replace(body, '\'', '"');
  if (!token.empty())
    headers.push_back("Authorization: Bearer " + token);
  const auto reply =
      http::fetch({.method = std::string{pieces[0]},
                   .url = fmt::format("{}{}{}", client_info()["url"].text(),
                                      pieces[1].starts_with('/') ? "" : "/hsm/v2/", pieces[1]),
                   .body = std::move(body),
                   .headers = std::move(headers)});
  BOOST_REQUIRE_MESSAGE(reply.has_value(), request << ": " << content_of(dir / "hub.err"));
  return {reply->status,
          reply->body,
          parse_json(reply->body).value_or(value{}),
          {reply->headers.begin(), reply->headers.end()}};
}

value cray_room::must(std::string_view request, std::string body) {
  auto answer = ask(request, std::move(body));
  BOOST_REQUIRE_MESSAGE(answer.status / 100 == 2, request << ": " << answer.text);
  return std::move(answer.body);
}

void cray_room::start_with_nodes(const std::string& config) {
  start_hub(config);
  must("POST State/Components", R"({'Components': [
    {'ID': 'x1c0s0b0n0', 'State': 'Off', 'NID': 1, 'Arch': 'X86', 'Class': 'River'},
    {'ID': 'x1c0s0b0n1', 'State': 'On', 'NID': 2, 'Role': 'Service', 'SubRole': 'Worker'},
    {'id': 'X1C0S01B0N0', 'state': 'ready', 'nid': 3}]})");
}

std::string cray_room::column(const value& rows, std::string_view key) {
  words cells;
  for (const auto& row : rows.items())
    cells.push_back(row[key].text());
  return join(cells, " ");
}

std::string shown(const value& content) {
  auto text = to_json(content);
  std::ranges::replace(text, '"', '\'');
  return text;
}

listener::listener()
    : server_{
          http::server::start({.handle = [this](const http_request& request, const auto& respond) {
            const std::scoped_lock lock{mutex_};
            if (reply_.status == 200)
              bodies_.push_back(shown(parse_json(request.body).value_or(value{})));
            else
              ++refused_;
            respond(reply_);
          }}).value()} {}

std::string listener::url() const {
  return fmt::format("http://127.0.0.1:{}/hear", server_->port());
}

words listener::bodies() const {
  const std::scoped_lock lock{mutex_};
  return bodies_;
}

void listener::answer_with(unsigned status, std::string body) {
  const std::scoped_lock lock{mutex_};
  reply_ = {.status = status, .body = std::move(body)};
}

}  // namespace muster::test
