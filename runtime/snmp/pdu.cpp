// Between our requests and replies and Net-SNMP's PDUs.
#include <algorithm>
#include <cstring>
#include <span>

#include "runtime/snmp/library.hpp"

namespace muster::snmp {
namespace {

/// No column of ours may have more by its MIB. The rest is cut off.
constexpr std::size_t longest_text = 255;

netsnmp_pdu* new_pdu(int command) {
  auto* pdu = snmp_pdu_create(command);
  ensure(pdu != nullptr, "there is memory for a PDU");
  return pdu;
}

datum content_of(const netsnmp_variable_list& variable) {
  switch (variable.type) {
    case ASN_INTEGER:
    case ASN_GAUGE:
    case ASN_COUNTER:
      return std::int64_t{*variable.val.integer};
    case ASN_OCTET_STR:
      return std::string(variable.val.string,
                         variable.val.string + std::min(variable.val_len, longest_text));
    case ASN_OBJECT_ID: {
      const std::span arcs{variable.val.objid, variable.val_len / sizeof(oid)};
      return object_id(arcs.begin(), arcs.end());
    }
    default:
      return {};
  }
}

failure failure_in(netsnmp_pdu& report) {
  switch (const int type = snmpv3_get_report_type(&report)) {
    case SNMPERR_UNKNOWN_USER_NAME:
      return {failure_kind::login, "the switch does not know this user"};
    case SNMPERR_AUTHENTICATION_FAILURE:
      return {failure_kind::login, "the authentication password or protocol is wrong"};
    case SNMPERR_DECRYPTION_ERR:
      return {failure_kind::login, "the privacy password or protocol is wrong"};
    case SNMPERR_UNSUPPORTED_SEC_LEVEL:
      return {failure_kind::login, "this user is not set up for authentication with privacy"};
    case SNMPERR_BAD_CONTEXT:
      return {failure_kind::login, "the switch does not know this context"};
    default:
      return {failure_kind::bad_reply,
              fmt::format("the switch reports: {}", snmp_api_errstring(type))};
  }
}

}  // namespace

netsnmp_pdu* discovery_pdu() {
  auto* pdu = new_pdu(SNMP_MSG_GET);
  pdu->version = SNMP_VERSION_3;
  pdu->securityModel = SNMP_SEC_MODEL_USM;
  pdu->securityLevel = SNMP_SEC_LEVEL_NOAUTH;
  pdu->securityName = ::strdup("");
  pdu->contextName = ::strdup("");
  return pdu;
}

netsnmp_pdu* bulk_pdu(const request& asked, const target& to) {
  auto* pdu = new_pdu(SNMP_MSG_GETBULK);
  pdu->non_repeaters = 0;
  pdu->max_repetitions = asked.repetitions;
  const std::vector<oid> name(asked.after.begin(), asked.after.end());
  snmp_add_null_var(pdu, name.data(), name.size());
  if (to.v3) {
    const auto context = asked.vlan ? fmt::format("vlan-{}", *asked.vlan) : to.v3->context;
    pdu->contextName = ::strdup(context.c_str());
    pdu->contextNameLen = context.size();
  } else {
    const auto community =
        asked.vlan ? fmt::format("{}@{}", to.community, *asked.vlan) : to.community;
    pdu->community = static_cast<u_char*>(netsnmp_memdup(community.data(), community.size()));
    pdu->community_len = community.size();
  }
  return pdu;
}

reply reply_in(netsnmp_pdu& pdu) {
  if (pdu.command == SNMP_MSG_REPORT)
    return std::unexpected{failure_in(pdu)};
  if (pdu.command != SNMP_MSG_RESPONSE)
    return std::unexpected{failure{failure_kind::bad_reply, "the reply is not a response"}};
  response answer{.status = static_cast<error_status>(pdu.errstat)};
  for (const auto* variable = pdu.variables; variable != nullptr;
       variable = variable->next_variable)
    answer.bindings.push_back(
        {.name = object_id(variable->name, variable->name + variable->name_length),
         .content = content_of(*variable),
         .is_end = variable->type == SNMP_ENDOFMIBVIEW || variable->type == SNMP_NOSUCHOBJECT ||
                   variable->type == SNMP_NOSUCHINSTANCE});
  return answer;
}

}  // namespace muster::snmp
