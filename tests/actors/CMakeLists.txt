muster_test(actors hardware discovery_rules)

# The same scenarios, with the controllers' actors on a worker.
add_test(NAME actors/hosted COMMAND test_actors --run_test=controllers_test,inventory_test)
set_tests_properties(actors/hosted PROPERTIES TIMEOUT 1200 ENVIRONMENT MUSTER_HOSTED=1)
