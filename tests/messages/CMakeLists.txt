muster_test(messages messages ${rapidcheck})
