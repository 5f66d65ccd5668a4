muster_library(actors_support storage runtime_crypto runtime_process ${caf_core})
target_link_libraries(actors_support PUBLIC runtime_redfish runtime_ipmi)
