find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module NumPy)
execute_process(
  COMMAND "${Python_EXECUTABLE}" -m nanobind --cmake_dir
  OUTPUT_VARIABLE nanobind_ROOT
  OUTPUT_STRIP_TRAILING_WHITESPACE)
find_package(nanobind 2.10 CONFIG REQUIRED)

# The package finds the `fluorite` command two folders up, in bin/.
set(package_dir python/fluorite)

file(GLOB sources CONFIGURE_DEPENDS *.cc)
nanobind_add_module(fluorite_python NOMINSIZE NB_DOMAIN fluorite NB_SUPPRESS_WARNINGS ${sources})
target_link_libraries(fluorite_python PRIVATE fluorite_loader Python::NumPy)
# Another package may already have loaded a C++ library that is older than ours.
target_link_options(fluorite_python PRIVATE -static-libstdc++ -static-libgcc
                    LINKER:--exclude-libs,ALL)
fluorite_expose_headers(fluorite_python)
set_target_properties(
  fluorite_python PROPERTIES OUTPUT_NAME _native
                             LIBRARY_OUTPUT_DIRECTORY "$<1:${PROJECT_BINARY_DIR}/${package_dir}>")
install(TARGETS fluorite_python LIBRARY DESTINATION ${package_dir})

file(GLOB package_files CONFIGURE_DEPENDS fluorite/*.py fluorite/*.pyi fluorite/py.typed)
foreach(file IN LISTS package_files)
  cmake_path(GET file FILENAME name)
  configure_file("${file}" "${PROJECT_BINARY_DIR}/${package_dir}/${name}" COPYONLY)
endforeach()
install(FILES ${package_files} DESTINATION ${package_dir})
