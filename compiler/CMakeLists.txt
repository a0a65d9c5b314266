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
# That leaves out libraries inside the source tree, where ./dev puts them.
set_property(TARGET fluorite APPEND PROPERTY INSTALL_RPATH "$<TARGET_FILE_DIR:Halide::Halide>"
                                             "$<TARGET_FILE_DIR:ONNX::onnx>")
add_dependencies(fluorite fluorite_runtime_cpu fluorite_runtime_cuda)
install(TARGETS fluorite RUNTIME DESTINATION bin)

# A bundle's program. It runs where there is nothing but the C library, so it is built from the few
# sources that it needs, and not from the rooms, which link to shared libraries.
set(bundle_dir lib/fluorite/bundle)
add_executable(
  fluorite_bundle_runner
  tune/runner/main.cc tune/child.cc tune/duel.cc tune/ledger.cc tune/records.cc tune/trial.cc
  files.cc verify/compare.cc ../ir/dtype.cc ../ir/error.cc ../ir/number.cc)
target_include_directories(fluorite_bundle_runner PRIVATE "${PROJECT_SOURCE_DIR}")
target_include_directories(fluorite_bundle_runner SYSTEM PRIVATE "${FLUORITE_XXHASH_INCLUDE_DIR}")
target_link_libraries(fluorite_bundle_runner PRIVATE fluorite_loader fmt::fmt-header-only CLI11::CLI11
                                                     nlohmann_json::nlohmann_json)
target_link_options(fluorite_bundle_runner PRIVATE -static-libstdc++ -static-libgcc -s)
set_target_properties(
  fluorite_bundle_runner
  PROPERTIES OUTPUT_NAME run RUNTIME_OUTPUT_DIRECTORY "$<1:${PROJECT_BINARY_DIR}/${bundle_dir}>")
configure_file(tune/runner/slurm.sh "${PROJECT_BINARY_DIR}/${bundle_dir}/slurm.sh" COPYONLY)
add_dependencies(fluorite fluorite_bundle_runner)
install(TARGETS fluorite_bundle_runner RUNTIME DESTINATION ${bundle_dir})
install(PROGRAMS tune/runner/slurm.sh DESTINATION ${bundle_dir})
