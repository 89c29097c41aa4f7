cmake_minimum_required(VERSION 3.21)
project(simrun VERSION 0.4.0 LANGUAGES C
        DESCRIPTION "ODE simulator for cells, tissue and networks on any GPU or CPU")

option(SIMRUN_WERROR "Treat warnings in the source as errors" OFF)
option(SIMRUN_SANITIZE "Build under the address and undefined-behaviour sanitizers" OFF)

set(CMAKE_C_STANDARD 17)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()

find_package(PkgConfig REQUIRED)
find_package(OpenCL REQUIRED)
find_package(OpenMP REQUIRED)
pkg_check_modules(LIBRARIES REQUIRED IMPORTED_TARGET libconfig jansson libxml-2.0)
pkg_search_module(HDF5 REQUIRED IMPORTED_TARGET hdf5-serial hdf5)
find_path(VKFFT_INCLUDE vkFFT.h PATH_SUFFIXES vkFFT REQUIRED)
find_path(RANDOM123_INCLUDE Random123/philox.h REQUIRED)
find_path(XXHASH_INCLUDE xxhash.h REQUIRED)

# The host folds constants, so its arithmetic must be the same on every machine.
add_compile_options(-ffp-contract=off)
add_compile_definitions(_GNU_SOURCE)
if(SIMRUN_SANITIZE)
  add_compile_options(-fsanitize=address,undefined,float-cast-overflow -fno-sanitize-recover=all -g)
  add_link_options(-fsanitize=address,undefined)
endif()
set(WARNINGS -Wall -Wextra -Wshadow -Wconversion -Wno-sign-conversion -Wstrict-prototypes -Wmissing-prototypes
             -Wno-missing-field-initializers
             $<$<BOOL:${SIMRUN_WERROR}>:-Werror>)

file(GLOB EMBEDDED CONFIGURE_DEPENDS kernels/*.cl models/*.model)
add_custom_command(
  OUTPUT embedded_files.c
  COMMAND ${CMAKE_COMMAND} -DROOT=${PROJECT_SOURCE_DIR} -DOUTPUT=embedded_files.c -P ${PROJECT_SOURCE_DIR}/cmake/embed.cmake
  DEPENDS ${EMBEDDED} cmake/embed.cmake
  VERBATIM)

file(GLOB_RECURSE ENGINE_SOURCES CONFIGURE_DEPENDS engine/*.c)
add_library(engine STATIC ${ENGINE_SOURCES} embedded_files.c)
set_target_properties(engine PROPERTIES OUTPUT_NAME simrun POSITION_INDEPENDENT_CODE ON)
target_include_directories(engine PUBLIC engine PRIVATE .)
target_include_directories(engine SYSTEM PRIVATE ${RANDOM123_INCLUDE} ${XXHASH_INCLUDE} ${VKFFT_INCLUDE})
# VkFFT is one large header, which is slow to optimise and only writes kernels.
set_source_files_properties(engine/device/fft.c PROPERTIES COMPILE_OPTIONS "-O0;-fno-sanitize=all")
target_compile_definitions(engine PRIVATE SIMRUN_VERSION="${PROJECT_VERSION}")
target_compile_options(engine PRIVATE ${WARNINGS} -fno-semantic-interposition)
set(DEPENDENCIES PkgConfig::LIBRARIES PkgConfig::HDF5 OpenCL::OpenCL OpenMP::OpenMP_C)
target_link_libraries(engine PRIVATE ${DEPENDENCIES} PUBLIC m)

# The same objects as a shared library. It has a folder of its own, so that -Lbuild -lsimrun finds the static one.
add_library(library SHARED $<TARGET_OBJECTS:engine>)
add_library(simrun::simrun ALIAS library)
add_dependencies(library engine)
set(EXPORTS ${PROJECT_SOURCE_DIR}/cmake/exports.map)
set_target_properties(library PROPERTIES OUTPUT_NAME simrun EXPORT_NAME simrun LIBRARY_OUTPUT_DIRECTORY lib
                      VERSION ${PROJECT_VERSION} SOVERSION 0 LINK_DEPENDS ${EXPORTS})
target_include_directories(library INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/engine>)
target_link_options(library PRIVATE LINKER:--version-script=${EXPORTS})
target_link_libraries(library PRIVATE ${DEPENDENCIES} m)

# The command holds the engine itself, so it starts sooner and runs from wherever it is copied.
add_executable(simrun tools/simrun.c tools/no_mpi.c)
target_compile_options(simrun PRIVATE ${WARNINGS})
target_link_libraries(simrun PRIVATE engine)
include(cmake/mpi.cmake)

file(GLOB EXAMPLES CONFIGURE_DEPENDS examples/*.c)
foreach(source IN LISTS EXAMPLES)
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} ${source})
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY examples)
  target_compile_options(${name} PRIVATE ${WARNINGS})
  target_link_libraries(${name} PRIVATE simrun::simrun m)
endforeach()

add_executable(loop_styles tools/bench/loop_styles.c)
target_compile_options(loop_styles PRIVATE ${WARNINGS})
target_link_libraries(loop_styles PRIVATE engine)

# A peer for the benchmark, where SUNDIALS is installed.
find_library(CVODE NAMES libsundials_cvode.a sundials_cvode)
if(CVODE)
  add_executable(cvode_robertson tools/bench/cvode_robertson.c)
  target_include_directories(cvode_robertson PRIVATE engine)
  target_compile_options(cvode_robertson PRIVATE ${WARNINGS})
  target_link_libraries(cvode_robertson PRIVATE ${CVODE} OpenMP::OpenMP_C m)
endif()

include(cmake/install.cmake)

# The command builds without what the tests need.
pkg_check_modules(CMOCKA IMPORTED_TARGET cmocka)
find_package(Python3 COMPONENTS Interpreter)
if(CMOCKA_FOUND AND Python3_FOUND)
  enable_testing()
  add_subdirectory(tests)
endif()
