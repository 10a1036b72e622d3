caper_add_folder(. SUBFOLDERS attach OPTIMISE 1
  USES tools_lib_recording host_remote_client host_remote_server host_memory_target)
