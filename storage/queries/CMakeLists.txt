muster_library(queries storage fabric_model)
