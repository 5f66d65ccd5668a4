muster_library(power_rules storage)
