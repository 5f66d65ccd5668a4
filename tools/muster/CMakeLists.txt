muster_library(commands queries config runtime_http runtime_process runtime_redfish runtime_snmp)
target_link_libraries(commands PUBLIC runtime_artifacts PkgConfig::zstd check_config)
muster_program(muster commands)
