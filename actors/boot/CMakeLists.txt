muster_library(boot actors_support)
muster_add_folders()
