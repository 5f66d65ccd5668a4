muster_test(end_to_end root test_bmc)
add_dependencies(test_end_to_end muster musterd muster-sim)
