# Lets TARGET, and whatever links to it, include the current folder's headers as "FOLDER/file.h".
# The source root is on no include path, so including a room that is not linked fails to build.
function(fluorite_expose_headers target)
  cmake_path(GET CMAKE_CURRENT_SOURCE_DIR FILENAME folder)
  set(root "${CMAKE_CURRENT_BINARY_DIR}/headers")
  file(MAKE_DIRECTORY "${root}")
  file(CREATE_LINK "${CMAKE_CURRENT_SOURCE_DIR}" "${root}/${folder}" SYMBOLIC)
  set_property(TARGET ${target} APPEND PROPERTY INCLUDE_DIRECTORIES "${root}")
  target_include_directories(${target} INTERFACE "${root}")
endfunction()

# Builds the current folder as the library fluorite_NAME. The other arguments say what it links to.
function(fluorite_room name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cc)
  list(FILTER sources EXCLUDE REGEX "/main\\.cc$")
  add_library(fluorite_${name} STATIC ${sources})
  target_link_libraries(fluorite_${name} ${ARGN})
  fluorite_expose_headers(fluorite_${name})
endfunction()
