muster_library(storage messages PkgConfig::rocksdb)
muster_add_folders()
