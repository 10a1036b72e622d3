file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(caper-kv ${sources})
target_link_libraries(caper-kv
  PRIVATE caper::kv caper_tree Boost::headers cxxopts::cxxopts fmt::fmt Threads::Threads)
caper_ship_command(caper-kv)
