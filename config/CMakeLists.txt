muster_library(config messages PkgConfig::tomlplusplus)
muster_add_folders()
