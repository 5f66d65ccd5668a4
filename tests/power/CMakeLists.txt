muster_test(power power_rules queries)
