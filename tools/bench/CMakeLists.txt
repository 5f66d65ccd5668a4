muster_library(bench layout_rules storage config runtime_http runtime_process agent_checks sim)
muster_program(muster-bench bench)
add_dependencies(muster-bench muster muster-agent musterd muster-sim)
