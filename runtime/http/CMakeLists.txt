muster_library(runtime_http messages PkgConfig::curl OpenSSL::SSL Boost::headers)
