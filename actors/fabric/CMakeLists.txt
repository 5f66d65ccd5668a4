muster_library(fabric fabric_rules actors_support)
muster_add_folders()
