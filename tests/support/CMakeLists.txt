muster_library(test_support messages Boost::unit_test_framework)
