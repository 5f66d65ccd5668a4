# The Debian libraries. Their packages are listed in tools/packages.

find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
find_package(Boost 1.74 REQUIRED COMPONENTS unit_test_framework)
find_package(OpenSSL REQUIRED)
find_package(ZLIB REQUIRED)
find_package(fmt REQUIRED)
find_package(spdlog REQUIRED)
find_package(simdjson REQUIRED)
pkg_check_modules(curl REQUIRED IMPORTED_TARGET libcurl)
pkg_check_modules(prometheus REQUIRED IMPORTED_TARGET prometheus-cpp-core)
pkg_check_modules(rocksdb REQUIRED IMPORTED_TARGET rocksdb)
pkg_check_modules(sodium REQUIRED IMPORTED_TARGET libsodium)
pkg_check_modules(tomlplusplus REQUIRED IMPORTED_TARGET tomlplusplus)
pkg_check_modules(zstd REQUIRED IMPORTED_TARGET libzstd)
find_library(caf_core caf_core REQUIRED)
find_library(freeipmi freeipmi REQUIRED)
find_library(ibmad ibmad REQUIRED)
find_library(ibnetdisc ibnetdisc REQUIRED)
find_library(ibumad ibumad REQUIRED)
find_library(ipmiconsole ipmiconsole REQUIRED)
# Not through pkg-config, whose file for Net-SNMP can carry the flags of the library's own build.
find_library(netsnmp netsnmp REQUIRED)
find_library(rapidcheck rapidcheck REQUIRED)
find_library(zmq zmq REQUIRED)

# RocksDB's pkg-config file would lower the language level.
set_property(TARGET PkgConfig::rocksdb PROPERTY INTERFACE_COMPILE_OPTIONS "")
