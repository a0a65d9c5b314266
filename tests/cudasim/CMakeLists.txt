include(CheckCXXCompilerFlag)
find_package(Threads REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cc)
add_library(cudasim SHARED ${sources})
set_target_properties(
  cudasim
  PROPERTIES OUTPUT_NAME cuda
             SOVERSION 1
             LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/lib
             CXX_VISIBILITY_PRESET hidden
             VISIBILITY_INLINES_HIDDEN ON)
target_link_libraries(cudasim PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
# It is loaded into programs that have another C++ library, or none, and its threads outlive dlclose.
target_link_options(cudasim PRIVATE -static-libstdc++ -static-libgcc
                    LINKER:--exclude-libs,ALL,-Bsymbolic,-z,nodelete)

# PTX wraps integers, reinterprets registers and rounds every operation.
target_compile_options(cudasim PRIVATE -fwrapv -fno-strict-aliasing -ffp-contract=off)
# Whatever the build type: the CUDA tests spend their time in loops over a warp's lanes.
target_compile_options(cudasim PRIVATE -O3 -fno-math-errno -fno-trapping-math)
check_cxx_compiler_flag(-march=native has_march_native)
if(has_march_native)
  target_compile_options(cudasim PRIVATE -march=native)
endif()

file(
  GENERATE
  OUTPUT ${PROJECT_BINARY_DIR}/bin/cudasim
  INPUT cudasim.sh.in
  USE_SOURCE_PERMISSIONS)
