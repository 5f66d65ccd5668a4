muster_program(musterd root)
