muster_library(queries storage)
