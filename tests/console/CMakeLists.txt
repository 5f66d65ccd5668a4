muster_test(console browser)
target_sources(test_console PRIVATE ../end_to_end/real_room.cpp ../incidents/sick_room.cpp)
add_dependencies(test_console muster musterd muster-sim)
