caper_add_folder(. SUBFOLDERS write replay OPTIMISE 1
  USES tools_lib_build tools_lib_results PkgConfig::zstd)
