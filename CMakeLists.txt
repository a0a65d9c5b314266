cmake_minimum_required(VERSION 3.28)
project(Fluorite VERSION 0.1.0 LANGUAGES C CXX)

set(CMAKE_C_STANDARD 11)
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release)
endif()
add_compile_options(-Wall -Wextra -Wno-missing-field-initializers)

find_package(Protobuf CONFIG REQUIRED) # ONNX's package expects its targets.
find_package(ONNX REQUIRED)
find_package(Halide 21 REQUIRED)
find_package(CLI11 REQUIRED)
find_package(dlpack REQUIRED)
find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)

include(CTest)
include(cmake/Package.cmake)
include(cmake/Rooms.cmake)

add_subdirectory(runtime)
add_subdirectory(loader)
add_subdirectory(python)
add_subdirectory(ir)
add_subdirectory(graph)
add_subdirectory(generators)
add_subdirectory(schedules)
add_subdirectory(compiler)

# All but the tests.
add_custom_target(product DEPENDS fluorite fluorite_python
                                  fluorite_runtime_cpu fluorite_runtime_cuda)

if(BUILD_TESTING)
  add_subdirectory(tests)
endif()
