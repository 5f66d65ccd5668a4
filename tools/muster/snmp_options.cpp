#include "tools/muster/snmp_options.hpp"

#include <cstdlib>

#include "tools/muster/terminal.hpp"

namespace muster::cli {

std::vector<argument> with_snmp_user(std::vector<argument> first) {
  first.insert(
      first.end(),
      {{"--user USER",
        "Speak SNMPv3. The password comes from MUSTER_PASSWORD or a prompt, and a different "
        "one for privacy from MUSTER_PRIV_PASSWORD"},
       {"--auth PROTOCOL", "SHA (the default), SHA-224, SHA-256, SHA-384, SHA-512 or MD5"},
       {"--priv PROTOCOL", "AES (the default), AES-192, AES-256, AES-192-C, AES-256-C or DES"},
       {"--context NAME", "Read only this SNMPv3 context"}});
  return first;
}

result<std::optional<snmp::user>> snmp_user_of(const invocation& call) {
  if (!call.has("user") && !call.pick({"auth", "priv", "context"}).empty())
    return fail("--auth, --priv and --context are for SNMPv3, and need --user");
  if (!call.has("user"))
    return std::nullopt;
  if (call.has("community"))
    return fail("give --community for SNMPv2c or --user for SNMPv3, not both");
  const auto auth = snmp::auth_named(call.has("auth") ? call["auth"] : "SHA");
  if (!auth)
    return fail("--{}", auth.error().message);
  const auto privacy = snmp::privacy_named(call.has("priv") ? call["priv"] : "AES");
  if (!privacy)
    return fail("--{}", privacy.error().message);
  const auto password = read_password(call["user"]);
  if (!password)
    return pass(password);
  return snmp::user{.name = call["user"],
                    .auth = *auth,
                    .auth_password = *password,
                    .privacy = *privacy,
                    .privacy_password = from_environment("MUSTER_PRIV_PASSWORD", *password),
                    .context = call["context"]};
}

std::string from_environment(const char* variable, const std::string& otherwise) {
  const char* text = std::getenv(variable);
  return text != nullptr && *text != '\0' ? text : otherwise;
}

}  // namespace muster::cli
