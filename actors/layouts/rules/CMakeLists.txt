muster_library(layout_rules storage config)
