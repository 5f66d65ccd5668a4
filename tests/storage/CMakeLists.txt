muster_test(storage storage)
