# Also a project of its own, against an installed Caper.
cmake_minimum_required(VERSION 3.22)
project(caper_kv_server CXX)

if(NOT TARGET caper::kv)
  find_package(caper REQUIRED)
endif()
find_package(Boost 1.74 REQUIRED CONFIG)
find_package(cxxopts 3.1 REQUIRED)
find_package(fmt 8 REQUIRED)
find_package(Threads REQUIRED)

add_executable(caper-kv
  commands.cpp
  data_commands.cpp
  keyspace.cpp
  main.cpp
  parser.cpp
  round.cpp
  server.cpp
  session_commands.cpp
  transaction_commands.cpp)
target_link_libraries(caper-kv PRIVATE caper::kv Boost::headers cxxopts::cxxopts fmt::fmt Threads::Threads)
