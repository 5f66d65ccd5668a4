muster_test(health health_rules power_rules hardware queries runtime_zmq)
target_sources(test_health PRIVATE ../end_to_end/real_room.cpp)
add_dependencies(test_health muster musterd muster-sim muster-agent)
