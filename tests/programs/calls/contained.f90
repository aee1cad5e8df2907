! A contained procedure gets its host's frame in a register, which gcc saves around the entry hook.
program contained
  implicit none
  call outer(5)
contains
  subroutine outer(times)
    integer, intent(in) :: times
    integer :: i, total
    total = 0
    do i = 1, times
      call add(total)
    end do
    if (total /= times) stop 1
  end subroutine
  subroutine add(total)
    integer, intent(inout) :: total
    call host_of_inner(total)
  end subroutine
end program

subroutine host_of_inner(total)
  integer, intent(inout) :: total
  call inner()
contains
  subroutine inner()
    total = total + 1
  end subroutine
end subroutine
