// Net-SNMP's headers and its global state, for the few files that call it. Its globals have no
// locks, so all of this is for one thread only.
#pragma once

// The configuration must come first.
#include <net-snmp/net-snmp-config.h>

#include <net-snmp/net-snmp-includes.h>

#include <net-snmp/library/large_fd_set.h>
#include <net-snmp/library/lcd_time.h>

#include "runtime/snmp/exchange.hpp"
#include "runtime/snmp/target.hpp"

namespace muster::snmp {

/// Reads no configuration, MIBs or certificates, and saves and logs nothing. May be repeated.
void start_library();

/// Points `settings` at the user's protocols, and gives it the keys that the passwords make.
result<> set_keys(netsnmp_session& settings, const user& who);

/// The caller owns these.
netsnmp_pdu* discovery_pdu();
netsnmp_pdu* bulk_pdu(const request& asked, const target& to);

/// Copies everything out of a response or a report.
reply reply_in(netsnmp_pdu& pdu);

}  // namespace muster::snmp
