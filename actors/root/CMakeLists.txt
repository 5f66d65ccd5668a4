muster_library(root layouts hardware discovery health cabling boot power remediation fabric api)
target_link_libraries(root PUBLIC incidents monitoring care cluster cray)
