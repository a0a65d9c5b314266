# Neither Halide nor ONNX: tests built on this must run where only their libraries were taken.
fluorite_room(test_support PUBLIC GTest::gmock GTest::gtest dlpack::dlpack fmt::fmt
              nlohmann_json::nlohmann_json PRIVATE fluorite_loader ${CMAKE_DL_LIBS})
target_compile_definitions(
  fluorite_test_support PRIVATE FLUORITE_COMMAND="${PROJECT_BINARY_DIR}/bin/fluorite"
                                FLUORITE_CUDASIM="$<TARGET_SONAME_FILE:cudasim>")
add_dependencies(fluorite_test_support cudasim fluorite)

# CTest hides the output of tests that pass, so it names the CUDA driver after its summary.
add_executable(which_cuda_driver main.cc)
target_link_libraries(which_cuda_driver PRIVATE fluorite_test_support)
file(GENERATE OUTPUT ${PROJECT_BINARY_DIR}/CTestCustom.cmake
     CONTENT [[
if(EXISTS "$<TARGET_FILE:which_cuda_driver>")
  set(CTEST_CUSTOM_POST_TEST "\"$<TARGET_FILE:which_cuda_driver>\"")
endif()
]])
