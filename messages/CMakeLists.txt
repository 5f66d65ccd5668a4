muster_library(messages fmt::fmt simdjson::simdjson Threads::Threads)
muster_add_folders()
