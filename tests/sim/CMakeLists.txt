muster_test(sim sim)
