muster_build_quickly()
muster_add_folders()
