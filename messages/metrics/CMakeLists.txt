muster_library(metrics messages PkgConfig::prometheus)
