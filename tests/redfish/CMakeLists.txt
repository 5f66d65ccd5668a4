muster_test(redfish runtime_redfish)
