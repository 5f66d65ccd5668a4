muster_library(incidents incident_rules actors_support queries)
muster_add_folders()
