muster_test(checks agent_checks)
add_dependencies(test_checks muster muster-agent)
