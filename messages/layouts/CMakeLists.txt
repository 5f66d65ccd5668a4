muster_library(layout_model messages)
