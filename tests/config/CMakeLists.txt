muster_test(config config ${rapidcheck})
