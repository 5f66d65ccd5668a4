# Language level, warnings, sanitizers and the tools that make a build fast.

set(CMAKE_CXX_STANDARD 23)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_CXX_FLAGS_RELEASE "-O2")

# Designated initialisers leave out members on purpose. g++ 12 reports overlaps and uninitialised
# reads inside std::string and std::variant that are not there (GCC bugs 105329 and 80635).
add_compile_options(-Wall -Wextra -Wshadow=local -Werror -Wno-missing-field-initializers
                    -Wno-restrict -Wno-maybe-uninitialized)
add_compile_definitions(_GLIBCXX_ASSERTIONS)

set(MUSTER_SANITIZE "" CACHE STRING "Sanitizers to build with, as clang's -fsanitize takes them")
if(MUSTER_SANITIZE)
  set(CMAKE_CXX_FLAGS_RELEASE "-O1 -g1")
  # The warnings are g++'s to give.
  add_compile_options(-fsanitize=${MUSTER_SANITIZE} -fno-sanitize-recover=all
                      -fno-omit-frame-pointer -w)
  add_link_options(-fsanitize=${MUSTER_SANITIZE})
endif()

# For a folder that is not fuzzed. Under sanitizers, it takes longer to optimise than to test.
function(muster_build_quickly)
  if(MUSTER_SANITIZE)
    add_compile_options(-O0 -fno-sanitize=fuzzer-no-link)
  endif()
endfunction()

find_program(CCACHE ccache)
if(CCACHE)
  set(CMAKE_CXX_COMPILER_LAUNCHER env CCACHE_BASEDIR=${PROJECT_SOURCE_DIR} CCACHE_NOHASHDIR=1
                                  ${CCACHE})
endif()

find_program(MOLD mold)
if(MOLD)
  add_link_options(-fuse-ld=mold)
endif()
add_link_options(-Wl,--as-needed)
