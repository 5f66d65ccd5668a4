muster_library(cabling cabling_rules actors_support queries runtime_http runtime_snmp)
muster_add_folders()
