muster_library(bench storage config runtime_http runtime_process)
muster_program(muster-bench bench)
add_dependencies(muster-bench muster musterd muster-sim)
