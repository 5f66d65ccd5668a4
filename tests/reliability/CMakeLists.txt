muster_test(reliability boot_rules cabling_rules check_config cluster_rules fabric health_rules
            monitoring power_rules remediation_rules runtime_artifacts runtime_http runtime_process
            runtime_redfish runtime_scheduler runtime_ssdp runtime_zmq)
target_sources(test_reliability PRIVATE ../end_to_end/real_room.cpp)
add_dependencies(test_reliability muster musterd muster-sim muster-agent)
