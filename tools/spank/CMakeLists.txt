# Slurm loads it into its own programs, so it has its own copy of the parser and shows nothing else.
find_path(spank_headers slurm/spank.h)
if(NOT spank_headers)
  message(STATUS "slurm/spank.h is missing, so the plugin for sbatch --scratch is not built")
  return()
endif()
add_library(muster-scratch MODULE plugin.cpp ../../messages/scratch_spec.cpp ../../messages/text.cpp)
target_include_directories(muster-scratch PRIVATE ${PROJECT_SOURCE_DIR} ${spank_headers})
target_link_libraries(muster-scratch PRIVATE fmt::fmt-header-only)
set_target_properties(muster-scratch PROPERTIES
  PREFIX "" CXX_VISIBILITY_PRESET hidden LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin
  # A sanitizer's runtime cannot be loaded into Slurm.
  COMPILE_OPTIONS "-O2;-fno-sanitize=all" LINK_OPTIONS -fno-sanitize=all)
