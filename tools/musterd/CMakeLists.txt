muster_program(musterd root)
add_dependencies(musterd muster-sweep)
