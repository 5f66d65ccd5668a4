muster_library(api actors_support config queries runtime_http runtime_zmq)
