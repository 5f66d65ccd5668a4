muster_test(boot boot)
target_sources(test_boot PRIVATE ../end_to_end/real_room.cpp)
add_dependencies(test_boot muster musterd muster-sim)
