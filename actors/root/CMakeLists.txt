muster_library(root hardware discovery health cabling boot power api)
