muster_test(faults hardware_rules health_rules power_rules remediation_rules incident_rules config)
# Unlike the other tests, this one takes longer to run than to optimise.
target_compile_options(test_faults PRIVATE -O1)
