# A libcuda.so.1 and a libnvrtc.so.12 that run Covey's kernels on the processor; see docs/gpu.md.
# NVIDIA's headers and the real NVRTC come from the wheels in requirements/tools.txt.

execute_process(
  COMMAND ${Python_EXECUTABLE} -c "import nvidia; print(nvidia.__path__[0])"
  OUTPUT_VARIABLE wheels OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
find_library(COVEY_boost_context_LIBRARY boost_context REQUIRED)
set(folder ${PROJECT_BINARY_DIR}/cuda-emulator)

function(covey_emulator_library name version)
  add_library(emulated_${name} SHARED ${ARGN})
  covey_compile_options(emulated_${name})
  target_include_directories(emulated_${name} PRIVATE .. ${PROJECT_SOURCE_DIR}/src)
  target_include_directories(emulated_${name} SYSTEM PRIVATE
    ${wheels}/cuda_runtime/include ${wheels}/cuda_nvrtc/include)
  # Sanitizers cannot follow fibers.
  target_compile_options(emulated_${name} PRIVATE -fno-sanitize=all)
  target_link_libraries(emulated_${name} PRIVATE ${CMAKE_DL_LIBS})
  set_target_properties(emulated_${name} PROPERTIES
    OUTPUT_NAME ${name} SOVERSION ${version} LIBRARY_OUTPUT_DIRECTORY ${folder})
endfunction()

covey_emulator_library(cuda 1 driver.cpp grid.cpp memory.cpp module.cpp prototypes.cpp)
target_link_libraries(emulated_cuda PRIVATE ${COVEY_boost_context_LIBRARY})
configure_file(prelude.h ${folder}/prelude.h COPYONLY)
configure_file(kernel_interface.h ${folder}/kernel_interface.h COPYONLY)

covey_emulator_library(nvrtc 12 nvrtc.cpp)
target_compile_definitions(emulated_nvrtc PRIVATE
  COVEY_REAL_NVRTC="${wheels}/cuda_nvrtc/lib/libnvrtc.so.12")

add_custom_target(covey_cuda_emulator DEPENDS emulated_cuda emulated_nvrtc)
