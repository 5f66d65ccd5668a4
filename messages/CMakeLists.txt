muster_library(messages fmt::fmt simdjson::simdjson Threads::Threads)
muster_add_folders()

# clang spells this one symbol otherwise than the g++ that built Debian's fmt, so it gets its own.
if(CMAKE_CXX_COMPILER_ID STREQUAL Clang)
  file(CONFIGURE OUTPUT fmt_instance.cpp CONTENT [[
#include <fmt/format.h>
template void fmt::detail::vformat_to(buffer<char>&, string_view, format_args, locale_ref);
]])
  target_sources(messages PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/fmt_instance.cpp)
endif()
