muster_add_folders()
if(NOT MUSTER_FUZZ)
  muster_test(fuzz fuzz_targets)
endif()
