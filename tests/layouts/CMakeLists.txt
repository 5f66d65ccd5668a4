muster_test(layouts layout_rules runtime_http runtime_process ${rapidcheck})
target_sources(test_layouts PRIVATE ../end_to_end/real_room.cpp)
add_dependencies(test_layouts muster musterd muster-sim)
