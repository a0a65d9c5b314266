# find_package(Fluorite) gives Fluorite::fluorite, the compiler, and fluorite_add_library().

if(CMAKE_VERSION VERSION_LESS 3.20)
  set(Fluorite_FOUND FALSE)
  set(Fluorite_NOT_FOUND_MESSAGE "Fluorite needs CMake 3.20 or later")
  return()
endif()

if(NOT TARGET Fluorite::fluorite)
  # This file is in lib/cmake/Fluorite, of a build tree or an install alike.
  get_filename_component(_fluorite_prefix "${CMAKE_CURRENT_LIST_DIR}/../../.." ABSOLUTE)
  add_executable(Fluorite::fluorite IMPORTED GLOBAL)
  set_target_properties(Fluorite::fluorite PROPERTIES IMPORTED_LOCATION
                                                      "${_fluorite_prefix}/bin/fluorite")
  unset(_fluorite_prefix)
endif()

# fluorite_add_library(NAME MODEL file [TARGET target] [DIMS N=1:4:64 ...]
#                      [TUNING file | SCHEDULER name] [DEPENDS file ...])
#
# Compiles the model at build time. Linking to NAME gives NAME.h and the static archive. The target's
# property FLUORITE_WEIGHTS is the weights file, and FLUORITE_DIR the folder of all that is written.
# DEPENDS lists other files that the model reads, such as its external data.
function(fluorite_add_library name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "MODEL;TARGET;TUNING;SCHEDULER" "DIMS;DEPENDS")
  if(NOT arg_MODEL OR arg_UNPARSED_ARGUMENTS OR arg_KEYWORDS_MISSING_VALUES)
    message(FATAL_ERROR "usage: fluorite_add_library(NAME MODEL file [TARGET target] "
                        "[DIMS dim...] [TUNING file | SCHEDULER name] [DEPENDS file...])")
  endif()
  string(MAKE_C_IDENTIFIER "${name}" identifier)
  cmake_path(ABSOLUTE_PATH arg_MODEL NORMALIZE)
  if(NOT arg_TARGET)
    set(arg_TARGET host)
  endif()
  list(TRANSFORM arg_DIMS PREPEND --dim= OUTPUT_VARIABLE options)
  if(arg_TUNING)
    cmake_path(ABSOLUTE_PATH arg_TUNING NORMALIZE)
    list(APPEND options "--tuning=${arg_TUNING}")
  endif()
  if(arg_SCHEDULER)
    list(APPEND options "--scheduler=${arg_SCHEDULER}")
  endif()

  set(folder "${CMAKE_CURRENT_BINARY_DIR}/${name}.fluorite")
  set(archive "${folder}/lib${identifier}.a")
  set(weights "${folder}/${identifier}.weights")
  add_custom_command(
    OUTPUT "${archive}" "${folder}/${identifier}.h" "${weights}"
    BYPRODUCTS "${folder}/fluorite.h" "${folder}/lib${identifier}.so"
    COMMAND Fluorite::fluorite compile "${arg_MODEL}" -o "${folder}" --name=${identifier}
            --target=${arg_TARGET} ${options}
    DEPENDS "${arg_MODEL}" ${arg_TUNING} ${arg_DEPENDS} "$<TARGET_FILE:Fluorite::fluorite>"
    COMMENT "Compiling ONNX model ${name}"
    VERBATIM)
  add_custom_target(${name}_compile ALL DEPENDS "${archive}")

  find_package(Threads REQUIRED)
  add_library(${name} INTERFACE)
  add_dependencies(${name} ${name}_compile)
  target_include_directories(${name} INTERFACE "${folder}")
  target_link_libraries(${name} INTERFACE "${archive}" Threads::Threads ${CMAKE_DL_LIBS} m)
  set_target_properties(${name} PROPERTIES FLUORITE_DIR "${folder}" FLUORITE_WEIGHTS "${weights}")
endfunction()
