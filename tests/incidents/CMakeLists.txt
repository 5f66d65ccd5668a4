muster_test(incidents incident_scenarios runtime_http runtime_process)
target_sources(test_incidents PRIVATE ../end_to_end/real_room.cpp)
add_dependencies(test_incidents muster musterd muster-sim)
