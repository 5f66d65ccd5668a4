muster_library(sim agent agent_daemon runtime_snmp runtime_process runtime_http runtime_redfish runtime_ssdp config messages)
muster_program(muster-sim sim)
