muster_library(health_rules storage)
