muster_test(ssdp runtime_ssdp)
