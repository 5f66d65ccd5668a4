muster_add_folders()
muster_test(fuzz fuzz_targets)
