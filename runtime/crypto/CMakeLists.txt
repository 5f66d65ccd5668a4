muster_library(runtime_crypto runtime_process PkgConfig::sodium)
