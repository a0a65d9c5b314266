cmake_minimum_required(VERSION 3.20)
project(Consumer C)

find_package(Fluorite 0.1 REQUIRED)
fluorite_add_library(scale MODEL scale.onnxtxt)
fluorite_add_library(rectify MODEL rectify.onnxtxt TARGET host DIMS N=2:2:8)

add_executable(consumer main.c)
target_link_libraries(consumer PRIVATE scale rectify)
target_compile_options(consumer PRIVATE -std=c99 -Wall -Wextra -Wpedantic -Werror)
target_compile_definitions(
  consumer PRIVATE SCALE_WEIGHTS="$<TARGET_PROPERTY:scale,FLUORITE_WEIGHTS>"
                   RECTIFY_WEIGHTS="$<TARGET_PROPERTY:rectify,FLUORITE_WEIGHTS>")
