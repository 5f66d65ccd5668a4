#include "tools/browser/browser.hpp"

#include <fstream>
#include <stdexcept>

#include "messages/text.hpp"
#include "runtime/http/fetch.hpp"

namespace muster {
namespace {

using namespace std::chrono_literals;

constexpr auto patience = 120s;

std::string await_port(child& driver, const std::string& log) {
  constexpr std::string_view mark = "successfully on port ";
  for (const auto end = std::chrono::steady_clock::now() + patience;
       !driver.wait(20ms) && std::chrono::steady_clock::now() < end;) {
    std::ifstream lines{log};
    for (std::string line; std::getline(lines, line);)
      if (const auto at = line.find(mark); at != line.npos && line.ends_with('.'))
        return line.substr(at + mark.size(), line.size() - at - mark.size() - 1);
  }
  throw std::runtime_error{"chromedriver did not start; see " + log};
}

}  // namespace

browser::browser(const std::string& dir) {
  const auto log = dir + "/chromedriver.log";
  auto started =
      child::start({.arguments = {driver_path, "--port=0"}, .output = log, .errors = log});
  if (!started)
    throw std::runtime_error{started.error().message};
  driver_ = std::move(*started);
  url_ = "http://127.0.0.1:" + await_port(*driver_, log);
  const std::vector<std::string> flags{"--headless",
                                       "--no-sandbox",
                                       "--disable-gpu",
                                       "--disable-dev-shm-usage",
                                       "--no-proxy-server",
                                       "--disable-background-networking",
                                       "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
                                       "--remote-debugging-pipe",
                                       "--window-size=1440,900",
                                       "--user-data-dir=" + dir + "/profile"};
  const value wanted = value::object{
      {"goog:chromeOptions", value::object{{"args", flags}}},
      {"goog:loggingPrefs", value::object{{"browser", "SEVERE"}}},
      {"timeouts", value::object{{"script", std::chrono::milliseconds{patience}.count()}}}};
  const auto session =
      command("POST", "/session", value{}.set("capabilities", value{}.set("alwaysMatch", wanted)));
  url_ += "/session/" + session["sessionId"].text();
}

browser::~browser() {
  std::ignore = http::fetch({.method = "DELETE", .url = url_});
}

value browser::command(const std::string& method, const std::string& path,
                       const value& body) const {
  const auto reply = http::fetch({.method = method,
                                  .url = url_ + path,
                                  .body = to_json(body),
                                  .headers = {"Content-Type: application/json"},
                                  .timeout = 2 * patience});
  auto content = reply ? parse_json(reply->body).value_or(value{})["value"] : value{};
  if (!reply || reply->status != 200)
    throw std::runtime_error{
        fmt::format("{} {}: {}", path, to_json(body).substr(0, 200),
                    reply ? content["message"].text() : reply.error().message)};
  return content;
}

void browser::open(const std::string& url) const {
  command("POST", "/url", value{}.set("url", url));
}

value browser::run(const std::string& script) const {
  return command("POST", "/execute/sync",
                 value::object{{"script", "return (async () => {" + script + "})();"},
                               {"args", value::array{}}});
}

std::string browser::path_of(const std::string& element) const {
  const auto found = run("return " + element);
  if (found.members().empty())
    throw std::runtime_error{"there is no " + element};
  return "/element/" + found.members().front().content.text();
}

void browser::click(const std::string& element) const {
  command("POST", path_of(element) + "/click", value::object{});
}

void browser::type(const std::string& element, const std::string& keys) const {
  command("POST", path_of(element) + "/value", value{}.set("text", keys));
}

std::vector<std::string> browser::errors() const {
  const auto entries = command("POST", "/se/log", value{}.set("type", "browser"));
  std::vector<std::string> messages;
  for (const auto& entry : entries.items())
    messages.push_back(entry["message"].text());
  return messages;
}

}  // namespace muster
