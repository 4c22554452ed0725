# Builds on its own against an installed Spotter, and as a part of Spotter's build.
cmake_minimum_required(VERSION 3.22)
project(PrintLabels LANGUAGES CXX)

if(NOT TARGET Spotter::subscriber)
  find_package(Spotter REQUIRED)
endif()
add_executable(print_labels main.cpp)
target_link_libraries(print_labels PRIVATE Spotter::subscriber)
