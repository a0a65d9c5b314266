find_path(FLUORITE_XXHASH_INCLUDE_DIR xxhash.h REQUIRED)

fluorite_room(compiler PUBLIC fluorite_graph fluorite_schedules fluorite_loader CLI11::CLI11
              nlohmann_json::nlohmann_json)
target_include_directories(fluorite_compiler SYSTEM PRIVATE "${FLUORITE_XXHASH_INCLUDE_DIR}")
set_source_files_properties(
  toolchain.cc
  PROPERTIES COMPILE_DEFINITIONS
             "DEFAULT_CC=\"${CMAKE_C_COMPILER}\";DEFAULT_AR=\"${CMAKE_AR}\";DEFAULT_OBJCOPY=\"${CMAKE_OBJCOPY}\"")

add_executable(fluorite main.cc)
target_link_libraries(fluorite PRIVATE fluorite_compiler)
target_compile_definitions(fluorite PRIVATE FLUORITE_VERSION="${PROJECT_VERSION}")
set_target_properties(fluorite PROPERTIES RUNTIME_OUTPUT_DIRECTORY "$<1:${PROJECT_BINARY_DIR}/bin>"
                                          INSTALL_RPATH_USE_LINK_PATH ON)
add_dependencies(fluorite fluorite_runtime_cpu fluorite_runtime_cuda)
install(TARGETS fluorite RUNTIME DESTINATION bin)
