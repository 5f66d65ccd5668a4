muster_library(runtime_snmp runtime_udp ${netsnmp} Threads::Threads)
