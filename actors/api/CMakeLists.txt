muster_library(api actors_support config queries runtime_http runtime_zmq)

file(GLOB console_files CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/tools/console/*)
add_custom_command(
  OUTPUT console_files.cpp
  COMMAND ${CMAKE_COMMAND} "-DFILES=${console_files}" -DOUTPUT=console_files.cpp -P
          ${PROJECT_SOURCE_DIR}/cmake/embed.cmake
  DEPENDS ${console_files} ${PROJECT_SOURCE_DIR}/cmake/embed.cmake
  VERBATIM)
target_sources(api PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/console_files.cpp)
