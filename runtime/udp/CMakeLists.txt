muster_library(runtime_udp messages)
