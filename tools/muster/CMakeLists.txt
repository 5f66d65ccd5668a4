muster_library(commands queries config runtime_http runtime_process runtime_redfish)
muster_program(muster commands)
