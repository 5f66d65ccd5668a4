#include "tools/bench/members.hpp"

namespace muster::bench {

member::member(const daemon& hub, const std::string& name, std::string_view role)
    : process{files,
              "musterd",
              {"--data", files / "data", "--listen", "127.0.0.1:0", "--join",
               files.write("invitation.json",
                           to_json(hub.call("POST", fmt::format("/cluster/invite?name={}&role={}",
                                                                name, role))["invitation"]))},
              "data/client.json"} {}

}  // namespace muster::bench
