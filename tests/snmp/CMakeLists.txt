muster_test(snmp runtime_snmp runtime_process)
add_dependencies(test_snmp muster)
