muster_library(layouts layout_rules actors_support queries)
muster_add_folders()
