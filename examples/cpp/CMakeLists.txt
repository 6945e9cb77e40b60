# A project of its own, given an installed Covey; and a part of Covey's test build.
cmake_minimum_required(VERSION 3.22)
project(CoveyExample LANGUAGES CXX)

if(NOT TARGET Covey::covey)
  find_package(Covey REQUIRED)
endif()

foreach(example sweep service)
  add_executable(${example} ${example}.cpp)
  target_link_libraries(${example} PRIVATE Covey::covey)
endforeach()
