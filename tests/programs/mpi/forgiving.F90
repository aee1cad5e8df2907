! Two ranks make two faulty calls, which their error handler forgives, and then swap one integer.
! Choose the binding with -DUSE_MPIFH or -DUSE_F08.
#if defined(USE_F08)
#define HANDLE(kind) type(kind)
#define NUMBER(handle) handle%MPI_VAL
#else
#define HANDLE(kind) integer
#define NUMBER(handle) handle
#endif

subroutine forgive(communicator, code)
#if defined(USE_F08)
  use mpi_f08
#endif
  implicit none
  HANDLE(MPI_Comm) :: communicator
  integer :: code, errors
  common /tally/ errors
  errors = errors + 1
  code = 0
end subroutine forgive

program forgiving
#if defined(USE_F08)
  use mpi_f08
  implicit none
  procedure(MPI_Comm_errhandler_function) :: forgive
#else
  implicit none
  include 'mpif.h'
  external forgive
#endif
  HANDLE(MPI_Comm) :: copy
  HANDLE(MPI_Errhandler) :: handler
  HANDLE(MPI_Datatype) :: invalid
  integer :: rank, err, errors, number(1), numbers(2)
  common /tally/ errors

  errors = 0
  number = 0
  NUMBER(invalid) = int(z'7eadbeef')
  call MPI_Init(err)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, err)
  call MPI_Comm_dup(MPI_COMM_WORLD, copy, err)
  call MPI_Comm_create_errhandler(forgive, handler, err)
  call MPI_Comm_set_errhandler(copy, handler, err)
  call MPI_Send(number, 1, invalid, 1 - rank, 0, copy, err)
  call MPI_Comm_set_errhandler(MPI_COMM_WORLD, handler, err)
  call MPI_Comm_set_errhandler(MPI_COMM_SELF, handler, err)
  call MPI_Alltoall(number, 1, MPI_INTEGER, numbers, 1, MPI_INTEGER, MPI_COMM_NULL, err)
  call MPI_Sendrecv_replace(number, 1, MPI_INTEGER, 1 - rank, 0, 1 - rank, 0, copy, &
                            MPI_STATUS_IGNORE, err)
  if (rank == 0) print '(a,i0)', 'errors=', errors
  call MPI_Finalize(err)
end program forgiving
