caper_add_library(flash flash.cpp)
caper_build_quickly(caper_flash 1)
