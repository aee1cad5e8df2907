! heddle.f90: all of heddle.h as the Fortran 2008 module `heddle`. Compile it with your program,
! since modules differ between compilers, and link with -lheddle. Trailing blanks are dropped.
!
! SPDX-License-Identifier: Apache-2.0
module heddle
    use, intrinsic :: iso_c_binding
    implicit none
    private
    public :: heddle_begin, heddle_end, heddle_mark, heddle_counter, heddle_metadata, heddle_label
    public :: heddle_pause, heddle_resume, heddle_snapshot, heddle_phase
    public :: heddle_task_create, heddle_task_start, heddle_task_suspend, heddle_task_end
    public :: heddle_task_depend, heddle_task_wait, heddle_task_wait_begin, heddle_task_wait_end

    !> A task is an integer(heddle_task).
    integer, parameter, public :: heddle_task = c_int64_t
    integer(heddle_task), parameter, public :: heddle_current_task = 0
    integer(c_int), parameter, public :: heddle_children = 0, heddle_descendants = 1

    interface
        subroutine c_begin(name) bind(c, name="heddle_begin")
            import
            character(kind=c_char), intent(in) :: name(*)
        end subroutine
        subroutine c_end(name) bind(c, name="heddle_end")
            import
            character(kind=c_char), intent(in) :: name(*)
        end subroutine
        subroutine c_mark(name) bind(c, name="heddle_mark")
            import
            character(kind=c_char), intent(in) :: name(*)
        end subroutine
        subroutine c_snapshot(reason) bind(c, name="heddle_snapshot")
            import
            character(kind=c_char), intent(in) :: reason(*)
        end subroutine
        subroutine c_counter(name, value) bind(c, name="heddle_counter")
            import
            character(kind=c_char), intent(in) :: name(*)
            real(c_double), value :: value
        end subroutine
        subroutine c_metadata(key, value) bind(c, name="heddle_metadata")
            import
            character(kind=c_char), intent(in) :: key(*), value(*)
        end subroutine
        subroutine c_label(key, value) bind(c, name="heddle_label")
            import
            character(kind=c_char), intent(in) :: key(*)
            type(c_ptr), value :: value
        end subroutine
        subroutine c_phase(name) bind(c, name="heddle_phase")
            import
            type(c_ptr), value :: name
        end subroutine
        function c_task_create(parent, label, file, line) bind(c, name="heddle_task_create_at")
            import
            integer(heddle_task) :: c_task_create
            integer(heddle_task), value :: parent
            character(kind=c_char), intent(in) :: label(*), file(*)
            integer(c_int), value :: line
        end function
        subroutine heddle_pause() bind(c)
        end subroutine
        subroutine heddle_resume() bind(c)
        end subroutine
        subroutine heddle_task_start(task) bind(c)
            import
            integer(heddle_task), value :: task
        end subroutine
        subroutine heddle_task_suspend(task) bind(c)
            import
            integer(heddle_task), value :: task
        end subroutine
        subroutine heddle_task_end(task) bind(c)
            import
            integer(heddle_task), value :: task
        end subroutine
        subroutine heddle_task_wait_end(task) bind(c)
            import
            integer(heddle_task), value :: task
        end subroutine
        subroutine heddle_task_depend(task, before) bind(c)
            import
            integer(heddle_task), value :: task, before
        end subroutine
        subroutine heddle_task_wait(task, awaited) bind(c)
            import
            integer(heddle_task), value :: task
            integer(c_int), value :: awaited
        end subroutine
        subroutine heddle_task_wait_begin(task, awaited) bind(c)
            import
            integer(heddle_task), value :: task
            integer(c_int), value :: awaited
        end subroutine
    end interface

contains

    recursive subroutine heddle_begin(name)
        character(*), intent(in) :: name
        call c_begin(trim(name)//c_null_char)
    end subroutine

    recursive subroutine heddle_end(name)
        character(*), intent(in) :: name
        call c_end(trim(name)//c_null_char)
    end subroutine

    recursive subroutine heddle_mark(name)
        character(*), intent(in) :: name
        call c_mark(trim(name)//c_null_char)
    end subroutine

    recursive subroutine heddle_snapshot(reason)
        character(*), intent(in) :: reason
        call c_snapshot(trim(reason)//c_null_char)
    end subroutine

    recursive subroutine heddle_counter(name, value)
        character(*), intent(in) :: name
        real(c_double), intent(in) :: value
        call c_counter(trim(name)//c_null_char, value)
    end subroutine

    recursive subroutine heddle_metadata(key, value)
        character(*), intent(in) :: key, value
        call c_metadata(trim(key)//c_null_char, trim(value)//c_null_char)
    end subroutine

    !> Without a value, it clears the label.
    recursive subroutine heddle_label(key, value)
        character(*), intent(in) :: key
        character(*), intent(in), optional :: value
        character(:, c_char), allocatable, target :: text
        if (present(value)) then
            text = trim(value)//c_null_char
            call c_label(trim(key)//c_null_char, c_loc(text(1:1)))
        else
            call c_label(trim(key)//c_null_char, c_null_ptr)
        end if
    end subroutine

    !> Without a name, it only ends the phase.
    recursive subroutine heddle_phase(name)
        character(*), intent(in), optional :: name
        character(:, c_char), allocatable, target :: text
        if (present(name)) then
            text = trim(name)//c_null_char
            call c_phase(c_loc(text(1:1)))
        else
            call c_phase(c_null_ptr)
        end if
    end subroutine

    !> In a file that is preprocessed, pass __FILE__ and __LINE__ too.
    recursive function heddle_task_create(parent, label, file, line) result(task)
        integer(heddle_task), intent(in) :: parent
        character(*), intent(in) :: label
        character(*), intent(in), optional :: file
        integer, intent(in), optional :: line
        integer(heddle_task) :: task
        if (present(file) .and. present(line)) then
            task = c_task_create(parent, trim(label)//c_null_char, trim(file)//c_null_char, &
                                 int(line, c_int))
        else
            task = c_task_create(parent, trim(label)//c_null_char, c_null_char, 0_c_int)
        end if
    end function

end module heddle
