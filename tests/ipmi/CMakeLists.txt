muster_add_folders()
muster_test(ipmi runtime_ipmi test_bmc)
