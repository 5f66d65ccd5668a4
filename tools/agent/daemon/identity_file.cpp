#include "tools/agent/daemon/identity_file.hpp"

#include <filesystem>
#include <thread>

#include "config/files.hpp"
#include "messages/address.hpp"
#include "messages/codec.hpp"
#include "runtime/http/fetch.hpp"
#include "runtime/process/log.hpp"
#include "runtime/process/system.hpp"
#include "runtime/zmq/agent_socket.hpp"
#include "runtime/zmq/curve.hpp"

namespace muster::agent {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t max_file_bytes = 64 << 10;
constexpr auto slowest_retry = 15s;

std::string parameter(std::string_view command_line, std::string_view name) {
  std::string found;
  for (const auto word : split(trim(command_line), ' '))
    if (word.starts_with(name))
      found = word.substr(name.size());
  return found;
}

result<agent_identity> fetch(const std::string& command_line, const std::string& key_file) {
  const auto pin = read_file(key_file, max_file_bytes);
  // Without a pin, any certificate of the system's authorities would do.
  if (!pin || trim(*pin).size() != 64)
    return fail("{} does not hold the hub's key; see `muster discovery key`", key_file);
  const auto hub = parse_endpoint(parameter(command_line, "muster.hub="));
  if (!hub)
    return fail("muster.hub: {}", hub.error().message);
  const auto keys = random_curve_keys();
  const http::fetch_request request{
      .method = "POST",
      .url = fmt::format("https://{}{}", to_string(*hub), enrol_path),
      .body = to_json(value::object{{"node", parameter(command_line, "xname=")},
                                    {"ticket", parameter(command_line, "muster.enroll=")},
                                    {"public_key", keys.public_key}}),
      .pin = std::string{trim(*pin)}};
  std::string said;
  for (auto pause = 1s;; pause = std::min(2 * pause, slowest_retry)) {
    const auto reply = http::fetch(request);
    auto body = parse_json(reply ? reply->body : "").value_or(value{});
    if (reply && reply->status == 200)
      return read_identity(to_json(body.set("secret_key", keys.secret_key)));
    const auto why = reply ? body["error"].text() : reply.error().message;
    if (reply && reply->status != 409 && reply->status < 500)
      return fail(error_kind::forbidden, "the hub gives no identity: {}", why);
    if (std::exchange(said, why) != why)
      log::warn("waiting for an identity: {}", why);
    std::this_thread::sleep_for(pause);
  }
}

}  // namespace

result<agent_identity> obtain_identity(const identity_source& source) {
  std::error_code ignored;
  const auto command_line = read_file(source.command_line, max_file_bytes).value_or("");
  if (!std::filesystem::exists(source.file, ignored) &&
      !parameter(command_line, "muster.enroll=").empty()) {
    auto fetched = fetch(command_line, source.key_file);
    if (!fetched)
      return fetched;
    const auto kept = write_atomically(source.file, to_json(to_value(*fetched), true) + "\n", 0600);
    return kept ? fetched : pass(kept);
  }
  const auto text = read_file(source.file, max_file_bytes);
  if (!text)
    return pass(text);
  const auto identity = read_identity(decode_text(*text).value_or(""));
  return identity ? identity : fail("{}: {}", source.file, identity.error().message);
}

}  // namespace muster::agent
