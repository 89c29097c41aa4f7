# CPack runs this on the staged files to find what the .deb depends on. Its own search would make MPI a requirement.
if(NOT CPACK_GENERATOR STREQUAL DEB)
  return()
endif()

set(staged ${CPACK_TEMPORARY_DIRECTORY}${CPACK_PACKAGING_INSTALL_PREFIX})
if(EXISTS ${staged}/bin/simrun-mpi)
  set(optional -dRecommends ${staged}/bin/simrun-mpi)
endif()

# dpkg-shlibdeps works only beside a debian/control.
file(WRITE ${CPACK_TOPLEVEL_DIRECTORY}/debian/control "")
execute_process(COMMAND dpkg-shlibdeps -O -dDepends ${staged}/bin/simrun ${optional}
                WORKING_DIRECTORY ${CPACK_TOPLEVEL_DIRECTORY} OUTPUT_VARIABLE found COMMAND_ERROR_IS_FATAL ANY)

string(REGEX MATCH "shlibs:Depends=([^\n]+)" line "${found}")
set(CPACK_DEBIAN_PACKAGE_DEPENDS
    "${CMAKE_MATCH_1}, pocl-opencl-icd | opencl-icd, gnuplot-nox | gnuplot-qt | gnuplot-x11, fonts-dejavu-core")
if(found MATCHES "shlibs:Recommends=([^\n]+)")
  set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "${CMAKE_MATCH_1}, openmpi-bin")
endif()
