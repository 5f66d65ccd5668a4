muster_program(muster-sweep runtime_infiniband)
