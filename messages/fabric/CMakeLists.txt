muster_library(fabric_model messages)
