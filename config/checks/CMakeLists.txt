muster_library(check_config config messages)
