# A folder is a target: each of these takes the .cpp files of the folder that calls it.

# Adds every subfolder that has a CMakeLists.txt.
function(muster_add_folders)
  file(GLOB lists CONFIGURE_DEPENDS */CMakeLists.txt)
  foreach(list IN LISTS lists)
    cmake_path(GET list PARENT_PATH folder)
    add_subdirectory(${folder})
  endforeach()
endfunction()

# muster_library(NAME LIBRARY...)
function(muster_library name)
  file(GLOB sources CONFIGURE_DEPENDS *.cpp)
  list(FILTER sources EXCLUDE REGEX "/main\\.cpp$")
  add_library(${name} STATIC ${sources})
  target_include_directories(${name} PUBLIC ${PROJECT_SOURCE_DIR})
  target_link_libraries(${name} PUBLIC ${ARGN})
endfunction()

# muster_program(NAME LIBRARY...) builds main.cpp into bin/NAME.
function(muster_program name)
  add_executable(${name} main.cpp)
  target_link_libraries(${name} PRIVATE ${ARGN})
  target_compile_definitions(${name} PRIVATE MUSTER_VERSION="${PROJECT_VERSION}")
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
endfunction()

# muster_test(NAME LIBRARY...) builds test_NAME. Each FILE_test.cpp holds the suite FILE_test, which
# is one CTest test.
function(muster_test name)
  muster_build_quickly()
  file(GLOB sources CONFIGURE_DEPENDS *.cpp)
  add_executable(test_${name} ${sources})
  target_link_libraries(test_${name} PRIVATE test_support ${ARGN})
  # Tests take longer to optimise than to run.
  target_compile_options(test_${name} PRIVATE -O0)
  set(seconds 300)
  if(MUSTER_SANITIZE)
    set(seconds 1200)
  endif()
  list(FILTER sources INCLUDE REGEX "_test\\.cpp$")
  foreach(source IN LISTS sources)
    cmake_path(GET source STEM suite)
    add_test(NAME ${name}/${suite} COMMAND test_${name} --run_test=${suite} --log_level=message)
    set_tests_properties(${name}/${suite} PROPERTIES
      TIMEOUT ${seconds}
      ENVIRONMENT "MUSTER_BIN=${PROJECT_BINARY_DIR}/bin;MUSTER_SOURCE=${PROJECT_SOURCE_DIR}")
  endforeach()
endfunction()
