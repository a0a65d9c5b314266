cmake_minimum_required(VERSION 3.20)
project(Speak C)

set(MODEL voice.onnx CACHE FILEPATH "A Piper voice")

find_package(Fluorite REQUIRED)
fluorite_add_library(voice MODEL "${MODEL}")

add_executable(speak main.c)
target_link_libraries(speak PRIVATE voice)
