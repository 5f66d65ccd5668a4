muster_test(checks runtime_process)
