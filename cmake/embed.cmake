# Writes OUTPUT, a source file that holds the console's FILES. Run it with cmake -P.

set(entries "")
foreach(file IN LISTS FILES)
  file(READ ${file} content)
  cmake_path(GET file FILENAME name)
  string(APPEND entries "    {\"${name}\", R\"embedded(${content})embedded\"},\n")
endforeach()
file(WRITE ${OUTPUT} "#include \"actors/api/pages.hpp\"

std::span<const muster::api::embedded_file> muster::api::console_files() {
  static const embedded_file files[] = {
${entries}  };
  return files;
}
")
