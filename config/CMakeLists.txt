muster_library(config messages layout_model scratch_recipes PkgConfig::tomlplusplus)
muster_add_folders()
