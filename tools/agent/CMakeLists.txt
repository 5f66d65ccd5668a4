# It runs on every node, and so links neither CAF nor RocksDB.
muster_library(agent messages runtime_http runtime_redfish)
muster_program(muster-agent agent)
