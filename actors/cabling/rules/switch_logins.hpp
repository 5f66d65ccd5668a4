// The SNMP credentials of switches, by scope.
#pragma once

#include "messages/api.hpp"
#include "messages/plan.hpp"
#include "runtime/snmp/target.hpp"
#include "storage/transaction.hpp"

namespace muster::cabling {

/// Where a planned switch is, from its address or its IP. The host may be a name.
result<endpoint> snmp_address_of(const location& place);

/// With the login of the innermost scope that has one. Reads only.
result<snmp::target> target_for(storage::transaction& change, const sealer& secrets,
                                const std::string& xname);

result<value> set_snmp_login(storage::transaction& change, const api_call& call,
                             const sealer& secrets);
result<value> remove_snmp_login(storage::transaction& change, const api_call& call);

}  // namespace muster::cabling
