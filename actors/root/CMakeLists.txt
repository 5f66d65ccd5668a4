muster_library(root hardware discovery cabling boot power api)
