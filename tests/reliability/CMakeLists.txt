muster_test(reliability storage runtime_http runtime_process runtime_zmq)
target_sources(test_reliability PRIVATE ../end_to_end/real_room.cpp)
add_dependencies(test_reliability muster musterd muster-sim muster-agent)
