caper_add_library(flash drive_file.cpp flash.cpp)
caper_build_quickly(caper_flash 1)
