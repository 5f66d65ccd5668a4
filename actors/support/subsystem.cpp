#include "actors/support/subsystem.hpp"

namespace muster {

endpoint usual_endpoint(const settings& config, std::uint16_t usual_port) {
  return {"127.0.0.1", config.api_listen.port == 0 ? std::uint16_t{0} : usual_port};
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
