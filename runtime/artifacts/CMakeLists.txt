muster_library(runtime_artifacts messages OpenSSL::Crypto)
