find_package(GTest CONFIG REQUIRED)
include(GoogleTest)

# Builds the .cc files of FOLDER into one GoogleTest executable, FOLDER_test, and gives CTest its
# tests as FOLDER/Suite.Name. The other arguments say what it links to.
function(fluorite_test folder)
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cc)
  add_executable(${folder}_test ${sources})
  target_link_libraries(${folder}_test PRIVATE GTest::gmock_main GTest::gmock GTest::gtest ${ARGN})
  gtest_discover_tests(
    ${folder}_test
    TEST_PREFIX ${folder}/
    NO_PRETTY_VALUES
    DISCOVERY_MODE PRE_TEST
    DISCOVERY_TIMEOUT 60
    PROPERTIES ENVIRONMENT FLUORITE_CACHE=${CMAKE_CURRENT_BINARY_DIR}/kernel-cache)
endfunction()

add_subdirectory(cudasim)
add_subdirectory(support)

fluorite_test(ir fluorite_ir)
fluorite_test(graph fluorite_graph fluorite_test_support ONNX::onnx ONNX::onnx_proto)
fluorite_test(rewrite fluorite_graph fluorite_test_support)

fluorite_test(cases fluorite_test_support)
target_compile_definitions(cases_test PRIVATE FLUORITE_CASES="${CMAKE_CURRENT_SOURCE_DIR}/cases")

find_program(FLUORITE_PTXAS ptxas)
fluorite_test(kernels fluorite_loader fluorite_test_support)
target_compile_definitions(
  kernels_test
  PRIVATE FLUORITE_C_CALLER="${CMAKE_CURRENT_SOURCE_DIR}/kernels/caller.c"
          FLUORITE_C_COMPILER="${CMAKE_C_COMPILER}"
          FLUORITE_PTXAS="${FLUORITE_PTXAS}"
          FLUORITE_READELF="${CMAKE_READELF}")

fluorite_test(operators fluorite_test_support)
fluorite_test(tune fluorite_compiler)

fluorite_test(runtime fluorite_runtime_cpu)
fluorite_test(runtime_cuda fluorite_runtime_cuda fluorite_test_support)
add_subdirectory(python)
add_subdirectory(cmake)
