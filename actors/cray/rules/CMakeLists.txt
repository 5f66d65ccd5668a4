muster_library(cray_rules storage config runtime_crypto)
