# Provides caper::caper, caper::afu, caper::cxl, caper::kv, caper::flash,
# caper::command and caper_add_afu().
include("${CMAKE_CURRENT_LIST_DIR}/caper-targets.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/CaperAddAfu.cmake")
