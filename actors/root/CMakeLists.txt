muster_library(root hardware discovery api)
