muster_test(faults hardware_rules health_rules power_rules remediation_rules incident_rules config
            cabling_rules discovery_rules fabric_rules layout_rules boot_rules cluster_rules sim_fabric)
# Unlike the other tests, this one takes longer to run than to optimise.
target_compile_options(test_faults PRIVATE -O1)
