muster_library(runtime_infiniband fabric_model ${ibnetdisc} ${ibmad} ${ibumad})
