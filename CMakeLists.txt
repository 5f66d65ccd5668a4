cmake_minimum_required(VERSION 3.25)
project(muster VERSION 0.1.0 LANGUAGES CXX)

include(cmake/compiler.cmake)
include(cmake/libraries.cmake)
include(cmake/targets.cmake)

enable_testing()
muster_add_folders()
include(cmake/install.cmake)
