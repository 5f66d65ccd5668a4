muster_library(runtime_cluster runtime_http runtime_process ${caf_openssl} ${caf_io} ${caf_core})
