muster_test(cabling hardware cabling_rules agent test_bmc)
target_sources(test_cabling PRIVATE ../actors/virtual_room.cpp ../end_to_end/real_room.cpp)
add_dependencies(test_cabling muster musterd muster-sim muster-agent)
# It may have to download a kernel, and allows its machine five minutes.
set_tests_properties(cabling/real_parts_test PROPERTIES TIMEOUT 720)
