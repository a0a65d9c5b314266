# Lets find_package(Fluorite) use the build tree, and installs the same files.
include(CMakePackageConfigHelpers)

block()
  set(package_dir lib/cmake/Fluorite)
  configure_file(cmake/FluoriteConfig.cmake ${package_dir}/FluoriteConfig.cmake COPYONLY)
  write_basic_package_version_file(${package_dir}/FluoriteConfigVersion.cmake
                                   COMPATIBILITY SameMinorVersion ARCH_INDEPENDENT)
  install(DIRECTORY "${PROJECT_BINARY_DIR}/${package_dir}/" DESTINATION ${package_dir})
endblock()
