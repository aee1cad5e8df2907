! Fortran names: a module procedure, an external one, and the main program.
module physics
  implicit none
contains
  subroutine diffuse(x)
    double precision :: x
    integer :: i
    do i = 1, 20000000
      x = x * 0.999d0 + 1
    end do
  end subroutine
end module

subroutine outside(x)
  use physics
  implicit none
  double precision :: x
  call diffuse(x)
  x = x + 1
end subroutine

program heat
  implicit none
  double precision :: x = 1
  call outside(x)
  print *, x > 0
end program
