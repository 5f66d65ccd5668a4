muster_library(config messages layout_model PkgConfig::tomlplusplus)
muster_add_folders()
