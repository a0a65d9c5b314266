cmake_minimum_required(VERSION 3.20)
project(Demo C)

set(MODEL pyramid.onnx CACHE FILEPATH "The model that model.py writes")

find_package(Fluorite REQUIRED)
fluorite_add_library(pyramid MODEL "${MODEL}")

add_executable(demo main.c)
target_link_libraries(demo PRIVATE pyramid)
