muster_test(cluster cluster_rules runtime_cluster runtime_http runtime_process)
target_sources(test_cluster PRIVATE ../end_to_end/real_room.cpp ../incidents/sick_room.cpp)
add_dependencies(test_cluster muster musterd muster-sim muster-agent)
