muster_library(actors_support storage runtime_crypto runtime_process ${caf_core})
