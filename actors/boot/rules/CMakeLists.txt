muster_library(boot_rules config queries)
