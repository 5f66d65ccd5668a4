muster_library(fabric_config config fabric_model ZLIB::ZLIB)
