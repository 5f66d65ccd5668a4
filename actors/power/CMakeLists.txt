muster_library(power actors_support)
muster_add_folders()
