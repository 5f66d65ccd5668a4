muster_library(runtime_snmp messages ${netsnmp} Threads::Threads)
