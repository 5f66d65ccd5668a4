#include "actors/support/subsystem.hpp"

#include <fstream>

#include "runtime/process/system.hpp"

namespace muster {

endpoint usual_endpoint(const settings& config, std::uint16_t usual_port) {
  return {"127.0.0.1", config.api_listen.port == 0 ? std::uint16_t{0} : usual_port};
}

std::uint16_t kept_port(const settings& config, std::string_view listener) {
  std::uint16_t port = 0;
  std::ifstream{fmt::format("{}/{}.port", config.data_dir, listener)} >> port;
  return port;
}

result<> keep_port(const settings& config, std::string_view listener, std::uint16_t port) {
  return write_atomically(fmt::format("{}/{}.port", config.data_dir, listener),
                          fmt::format("{}\n", port), 0644);
}

std::string dump_token(const crypto::keyring& keys, std::string_view public_key) {
  return crypto::to_hex(keys.derive(fmt::format("dumps under {}", public_key)));
}

http_reply reply_to_node(const result<value>& content) {
  if (!content)
    return {.status = status_of(content.error().kind),
            .body = to_json(value::object{{"error", content.error().message}})};
  return {.body = to_json(*content)};
}

std::function<void(api_call, api_responder)> committing(
    storage::journal& journal,
    std::function<result<value>(storage::transaction&, const api_call&)> decide) {
  return [&journal, decide = std::move(decide)](api_call call, api_responder respond) {
    auto who = call.who;
    journal.update<value>(
        std::move(who),
        [decide, call = std::move(call)](storage::transaction& change) {
          return decide(change, call);
        },
        [respond = std::move(respond)](const result<value>& reply, sequence) {
          respond(reply ? result<std::string>{to_json(*reply)} : pass(reply));
        });
  };
}

}  // namespace muster
