# The command that `simrun` becomes under mpirun or srun, where MPI is installed.
find_package(MPI COMPONENTS C)
if(MPI_C_FOUND)
  add_executable(simrun-mpi tools/simrun.c tools/mpi.c)
  target_compile_options(simrun-mpi PRIVATE ${WARNINGS})
  target_link_libraries(simrun-mpi PRIVATE engine MPI::MPI_C OpenMP::OpenMP_C)
  add_dependencies(simrun simrun-mpi)
endif()
