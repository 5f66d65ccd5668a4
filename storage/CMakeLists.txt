muster_library(storage messages layout_model PkgConfig::rocksdb)
muster_add_folders()
