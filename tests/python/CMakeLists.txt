find_package(Python REQUIRED COMPONENTS Interpreter)

set(environment
    PATH=path_list_prepend:${PROJECT_BINARY_DIR}/bin
    PYTHONPATH=path_list_prepend:${PROJECT_BINARY_DIR}/python
    FLUORITE_CACHE=set:${PROJECT_BINARY_DIR}/tests/kernel-cache
    FLUORITE_CUDASIM=set:$<TARGET_SONAME_FILE:cudasim>)

file(GLOB files CONFIGURE_DEPENDS test_*.py)
foreach(file IN LISTS files)
  cmake_path(GET file STEM name)
  add_test(NAME python/${name} COMMAND Python::Interpreter -B -m pytest -q -rs -p no:cacheprovider
                                       "${file}")
  set_tests_properties(python/${name} PROPERTIES ENVIRONMENT_MODIFICATION "${environment}")
endforeach()

list(APPEND environment LD_LIBRARY_PATH=path_list_prepend:$<TARGET_FILE_DIR:cudasim>)
foreach(folder IN ITEMS conformance differential)
  add_test(NAME ${folder} COMMAND Python::Interpreter -B -m pytest -q -p no:cacheprovider
                                  "${PROJECT_SOURCE_DIR}/tests/${folder}")
  set_tests_properties(${folder} PROPERTIES ENVIRONMENT_MODIFICATION "${environment}")
endforeach()
