muster_library(cluster_rules storage)
