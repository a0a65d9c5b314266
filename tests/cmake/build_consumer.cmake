# Builds and runs consumer/ as an outside project, against the build tree or a moved install.

function(run)
  execute_process(COMMAND ${ARGN} OUTPUT_VARIABLE output ERROR_VARIABLE output
                  RESULT_VARIABLE status)
  if(NOT status EQUAL 0)
    message(FATAL_ERROR "${ARGN} failed:\n${output}")
  endif()
  set(output "${output}" PARENT_SCOPE)
endfunction()

function(expect_results expected)
  run("${CMAKE_COMMAND}" --build "${SCRATCH}/build")
  run("${SCRATCH}/build/consumer")
  if(NOT output STREQUAL "${expected}\n")
    message(FATAL_ERROR "expected '${expected}', but the program printed '${output}'")
  endif()
endfunction()

file(REMOVE_RECURSE "${SCRATCH}")
set(source "${SCRATCH}/the source")
file(COPY "${CMAKE_CURRENT_LIST_DIR}/consumer/" DESTINATION "${source}")

set(prefix "${FLUORITE_BUILD}")
if(ORIGIN STREQUAL install)
  set(prefix "${SCRATCH}/moved prefix")
  run("${CMAKE_COMMAND}" --install "${FLUORITE_BUILD}" --prefix "${SCRATCH}/prefix")
  file(RENAME "${SCRATCH}/prefix" "${prefix}")
endif()

run("${CMAKE_COMMAND}" -S "${source}" -B "${SCRATCH}/build" -G "${GENERATOR}"
    "-DFluorite_ROOT=${prefix}" "-DCMAKE_C_COMPILER=${C_COMPILER}")
expect_results("scale: 10 -20\nrectify: 1 0\nrectify: refused")

run("${CMAKE_COMMAND}" --build "${SCRATCH}/build")
if(output MATCHES "Compiling ONNX model")
  message(FATAL_ERROR "a model was compiled again, though nothing changed:\n${output}")
endif()

file(READ "${source}/scale.onnxtxt" model)
string(REPLACE "{10}" "{3}" model "${model}")
file(WRITE "${source}/scale.onnxtxt" "${model}")
expect_results("scale: 3 -6\nrectify: 1 0\nrectify: refused")

file(REMOVE_RECURSE "${SCRATCH}")
