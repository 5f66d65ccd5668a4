muster_test(remediation remediation_rules health_rules power_rules queries config test_bmc)
target_sources(test_remediation PRIVATE ../end_to_end/real_room.cpp ../health/agent_room.cpp
                                        ../health/virtual_cluster.cpp)
add_dependencies(test_remediation muster musterd muster-sim muster-agent)
# It may have to download a kernel, and boots three under emulation.
set_tests_properties(remediation/kdump_test PROPERTIES TIMEOUT 1200)
