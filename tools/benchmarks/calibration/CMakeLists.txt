add_executable(transfers transfers.cpp)
target_link_libraries(transfers PRIVATE caper_tree caper::cxl)
add_dependencies(transfers caper exerciser)
