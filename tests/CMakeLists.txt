add_library(test_support STATIC support.c formula.c)
target_link_libraries(test_support PUBLIC engine PkgConfig::CMOCKA)

# The tests keep their compiled programs to themselves.
set(SIMRUN_TEST_CACHE ${CMAKE_CURRENT_BINARY_DIR}/cache CACHE PATH "Where the tests keep compiled programs")
set(TEST_ENVIRONMENT "XDG_CACHE_HOME=${SIMRUN_TEST_CACHE};POCL_WORK_GROUP_SPECIALIZATION=0")

file(GLOB C_TESTS CONFIGURE_DEPENDS test_*.c)
foreach(source IN LISTS C_TESTS)
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE test_support)
  add_test(NAME ${name} COMMAND ${name})
  set_tests_properties(${name} PROPERTIES TIMEOUT 900 ENVIRONMENT "${TEST_ENVIRONMENT}")
endforeach()

file(GLOB PYTHON_TESTS CONFIGURE_DEPENDS test_*.py)
if(SIMRUN_SANITIZE)
  # These cap the address space, or link other programs to the library, and the sanitizers allow neither.
  list(FILTER PYTHON_TESTS EXCLUDE REGEX "/test_(limits|install).py$")
  # These test the text of the manual and of the source.
  list(FILTER PYTHON_TESTS EXCLUDE REGEX "/test_(manual|layers).py$")
endif()
foreach(source IN LISTS PYTHON_TESTS)
  get_filename_component(name ${source} NAME_WE)
  add_test(NAME ${name} COMMAND Python3::Interpreter -B -m unittest ${name} WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
  set_tests_properties(${name} PROPERTIES ENVIRONMENT "${TEST_ENVIRONMENT};SIMRUN=$<TARGET_FILE:simrun>")
endforeach()
# Open MPI leaks from plug-ins that it then unloads, which leaves no name to suppress.
set_property(TEST test_ranks APPEND PROPERTY ENVIRONMENT LSAN_OPTIONS=detect_leaks=0)
