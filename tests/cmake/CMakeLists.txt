foreach(origin build_tree install)
  add_test(
    NAME cmake/${origin}
    COMMAND
      ${CMAKE_COMMAND} -DORIGIN=${origin} -DFLUORITE_BUILD=${PROJECT_BINARY_DIR}
      -DSCRATCH=${CMAKE_CURRENT_BINARY_DIR}/${origin} -DGENERATOR=${CMAKE_GENERATOR}
      -DC_COMPILER=${CMAKE_C_COMPILER} -P ${CMAKE_CURRENT_SOURCE_DIR}/build_consumer.cmake)
  set_tests_properties(
    cmake/${origin} PROPERTIES ENVIRONMENT FLUORITE_CACHE=${PROJECT_BINARY_DIR}/tests/kernel-cache)
endforeach()
