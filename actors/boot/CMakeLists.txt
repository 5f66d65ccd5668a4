muster_library(boot boot_rules actors_support config runtime_artifacts runtime_http)
muster_add_folders()
