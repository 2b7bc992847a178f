# Compiles registers.cu for sm_90, and checks what ptxas reports for each kernel. It needs no GPU.
# Usage: cmake -DNVCC=PATH -DINCLUDE=DIRECTORY -P check_registers.cmake
set(max_registers 48)
set(source ${CMAKE_CURRENT_LIST_DIR}/registers.cu)

function(compile_kernels output)
  execute_process(COMMAND ${NVCC} -std=c++17 -arch=sm_90 -I${INCLUDE} ${ARGN} ${source} -o ${output}
    OUTPUT_VARIABLE log ERROR_VARIABLE log RESULT_VARIABLE status)
  if(NOT status EQUAL 0)
    message(FATAL_ERROR "${log}")
  endif()
  set(log "${log}" PARENT_SCOPE)
endfunction()

compile_kernels(registers.cubin -cubin -Xptxas -v)
string(REGEX MATCHALL "entry function '[^']+'" kernels "${log}")
file(STRINGS ${source} declarations REGEX "__global__")
list(LENGTH declarations expected_count)
list(LENGTH kernels count)
if(NOT count EQUAL expected_count)
  message(FATAL_ERROR "ptxas reported ${count} kernels, expected ${expected_count}:\n${log}")
endif()

foreach(kernel IN LISTS kernels)
  string(FIND "${log}" "${kernel}" start)
  string(SUBSTRING "${log}" ${start} -1 report)
  string(REGEX MATCH "([0-9]+) bytes stack frame[^U]*Used ([0-9]+) registers" usage "${report}")
  set(summary "${CMAKE_MATCH_2} registers, ${CMAKE_MATCH_1} bytes of stack: ${kernel}")
  if(CMAKE_MATCH_1 EQUAL 0 AND CMAKE_MATCH_2 LESS_EQUAL max_registers)
    message(STATUS "${summary}")
  else()
    message(SEND_ERROR "expected at most ${max_registers} registers and no stack, got ${summary}")
  endif()
endforeach()
