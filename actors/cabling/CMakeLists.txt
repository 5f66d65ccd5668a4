muster_library(cabling actors_support)
muster_add_folders()
