muster_test(end_to_end root)
add_dependencies(test_end_to_end muster musterd muster-sim)
