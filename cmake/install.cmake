# What `cmake --install` and `cpack` make. No installed file holds the prefix, so the tree can be moved.
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

# Building the command builds all that is installed, for the price of linking.
add_dependencies(simrun library)
install(TARGETS simrun)
if(TARGET simrun-mpi)
  install(TARGETS simrun-mpi)
endif()
install(TARGETS library EXPORT simrun INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(FILES engine/simrun.h TYPE INCLUDE)

set(PACKAGE_FILES ${CMAKE_INSTALL_LIBDIR}/cmake/simrun)
install(EXPORT simrun NAMESPACE simrun:: FILE simrun-config.cmake DESTINATION ${PACKAGE_FILES})
write_basic_package_version_file(simrun-config-version.cmake COMPATIBILITY SameMajorVersion)
install(FILES ${PROJECT_BINARY_DIR}/simrun-config-version.cmake DESTINATION ${PACKAGE_FILES})

file(RELATIVE_PATH HEADERS_FROM_LIBRARY ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(cmake/simrun.pc.in simrun.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/simrun.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

install(DIRECTORY models configs examples DESTINATION ${CMAKE_INSTALL_DATADIR}/simrun OPTIONAL)
install(FILES README.md CHANGELOG.md TYPE DOC)
install(DIRECTORY docs TYPE DOC PATTERN *.in EXCLUDE)
configure_file(docs/simrun.1.in simrun.1 @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/simrun.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
install(FILES tools/completion.bash RENAME simrun DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)

set(CPACK_PACKAGE_CONTACT "not named" CACHE STRING "The .deb's Maintainer, as Name <address>")
set(CPACK_GENERATOR DEB)
set(CPACK_STRIP_FILES ON)
set(CPACK_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE
                                                WORLD_READ WORLD_EXECUTE)
set(CPACK_PRE_BUILD_SCRIPTS ${PROJECT_SOURCE_DIR}/cmake/deb.cmake)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS_POLICY ">=")
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION "It compiles equations, or CellML and XPP files, to OpenCL and plots the results.
This package holds the command, the C library, the bundled models and the manual.")
include(CPack)
