muster_library(storage messages layout_model metrics PkgConfig::rocksdb)
muster_add_folders()
