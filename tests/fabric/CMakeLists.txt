muster_test(fabric fabric_rules sim_fabric agent_checks runtime_infiniband)
target_sources(test_fabric PRIVATE ../end_to_end/real_room.cpp ../checks/fake_node.cpp)
add_dependencies(test_fabric muster musterd muster-sim muster-agent)
