muster_add_folders()
