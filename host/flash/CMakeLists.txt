caper_add_library(flash flash.cpp)
