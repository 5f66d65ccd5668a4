muster_library(runtime_zmq runtime_process ${zmq})
