muster_library(runtime_ipmi messages runtime_redfish ${freeipmi} ${ipmiconsole} Threads::Threads)
