muster_library(runtime_ssdp messages)
