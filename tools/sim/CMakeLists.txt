muster_library(sim agent agent_daemon runtime_snmp runtime_process runtime_http runtime_redfish runtime_ssdp config messages)
target_link_libraries(sim PUBLIC sim_fabric)
muster_add_folders()
muster_program(muster-sim sim)
