muster_library(cluster cluster_rules actors_support config runtime_cluster runtime_artifacts)
target_link_libraries(cluster PUBLIC runtime_snmp runtime_ssdp runtime_zmq)
target_compile_definitions(cluster PRIVATE MUSTER_VERSION="${PROJECT_VERSION}")
muster_add_folders()
