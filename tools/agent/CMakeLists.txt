# It runs on every node, and so links neither CAF nor RocksDB.
muster_add_folders()
muster_library(agent agent_checks messages runtime_http runtime_redfish)
muster_program(muster-agent agent_daemon)
add_dependencies(muster-agent muster-agent-net)
