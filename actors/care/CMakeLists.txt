muster_library(care care_rules actors_support)
muster_add_folders()
