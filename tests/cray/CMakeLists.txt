muster_test(cray cray_rules runtime_http ${cjose})
target_sources(test_cray PRIVATE ../end_to_end/real_room.cpp)
add_dependencies(test_cray muster musterd muster-sim)
