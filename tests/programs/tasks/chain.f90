! Three tasks in a chain.
program chain
    implicit none
    integer, save :: cells(3) = 0
    !$omp parallel
    !$omp single
    !$omp task depend(out: cells(1)) ! @first
    cells(1) = 1
    !$omp end task
    !$omp task depend(in: cells(1)) depend(out: cells(2)) ! @second
    cells(2) = cells(1) + 10
    !$omp end task
    !$omp task depend(in: cells(2)) ! @third
    cells(3) = cells(2) * 2
    !$omp end task
    !$omp end single
    !$omp end parallel
    print '(i0)', cells(3)
end program
