muster_library(config messages PkgConfig::tomlplusplus)
