muster_library(cray cray_rules actors_support runtime_http ${cjose})
muster_add_folders()
