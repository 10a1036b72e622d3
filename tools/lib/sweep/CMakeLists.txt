caper_add_folder(. SUBFOLDERS views USES tools_lib_build tools_lib_results OPTIMISE 1)
caper_ship(${CAPER_DATA_DIR}/pages views/sweep.js)
