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
