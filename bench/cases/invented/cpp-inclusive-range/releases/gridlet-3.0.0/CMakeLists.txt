cmake_minimum_required(VERSION 3.25)
project(gridlet CXX)
add_library(gridlet INTERFACE)
target_include_directories(gridlet INTERFACE include)
