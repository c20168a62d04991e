cmake_minimum_required(VERSION 3.25)
project(report CXX)

include(FetchContent)
FetchContent_Declare(gridlet GIT_REPOSITORY file:///opt/gridlet GIT_TAG v2.4.0)
FetchContent_MakeAvailable(gridlet)

add_executable(report report.cpp)
target_link_libraries(report PRIVATE gridlet)
