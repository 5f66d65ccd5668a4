muster_test(actors hardware discovery_rules)
