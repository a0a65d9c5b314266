# The compiler links one of these archives into every model, and finds them and the headers relative
# to its own executable. So the build tree has the layout of an install.
set(archive_dir lib/fluorite)
set(header_dir include/fluorite)

find_file(FLUORITE_DLPACK_HEADER dlpack/dlpack.h REQUIRED)
configure_file(fluorite.h "${PROJECT_BINARY_DIR}/${header_dir}/fluorite.h" COPYONLY)
configure_file(host_code.h "${PROJECT_BINARY_DIR}/${header_dir}/host_code.h" COPYONLY)
configure_file(plan.h "${PROJECT_BINARY_DIR}/${header_dir}/plan.h" COPYONLY)
configure_file("${FLUORITE_DLPACK_HEADER}" "${PROJECT_BINARY_DIR}/${header_dir}/dlpack/dlpack.h"
               COPYONLY)
install(DIRECTORY "${PROJECT_BINARY_DIR}/${header_dir}/" DESTINATION ${header_dir})

# For code that calls a model: "runtime/fluorite.h", and nothing to link.
add_library(fluorite_api INTERFACE)
target_link_libraries(fluorite_api INTERFACE dlpack::dlpack)
fluorite_expose_headers(fluorite_api)

file(GLOB common_sources CONFIGURE_DEPENDS *.c)
foreach(device cpu cuda)
  set(target fluorite_runtime_${device})
  file(GLOB device_sources CONFIGURE_DEPENDS ${device}/*.c)
  add_library(${target} STATIC ${common_sources} ${device_sources})
  target_link_libraries(${target} PUBLIC fluorite_api)
  target_compile_definitions(${target} PRIVATE _GNU_SOURCE)
  # Optimised whatever the build type: this code ships inside the user's model.
  target_compile_options(${target} PRIVATE -O2 -ffunction-sections -fdata-sections)
  set_target_properties(
    ${target}
    PROPERTIES ARCHIVE_OUTPUT_DIRECTORY "$<1:${PROJECT_BINARY_DIR}/${archive_dir}>"
               C_VISIBILITY_PRESET hidden
               INTERPROCEDURAL_OPTIMIZATION OFF
               POSITION_INDEPENDENT_CODE ON)
  install(TARGETS ${target} ARCHIVE DESTINATION ${archive_dir})
endforeach()
