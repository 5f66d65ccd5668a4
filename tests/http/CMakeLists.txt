muster_test(http runtime_http)
