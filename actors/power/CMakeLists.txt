muster_library(power power_rules actors_support queries runtime_ipmi runtime_redfish)
muster_add_folders()
