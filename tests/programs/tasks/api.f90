! Calls all of the module. api.cpp does the same.
program api
    use heddle
    implicit none
    integer(heddle_task) :: parent, first, second
    character(20) :: padded = "second"
    call heddle_metadata("language", "any")
    call heddle_phase("phase")
    parent = heddle_task_create(heddle_current_task, "parent", __FILE__, __LINE__) ! @parent
    call heddle_task_start(parent)
    first = heddle_task_create(parent, "first")
    second = heddle_task_create(heddle_current_task, padded)
    call heddle_task_depend(second, first)
    call heddle_task_start(first)
    call heddle_task_suspend(first)
    call heddle_task_start(first)
    call heddle_task_end(first)
    call heddle_task_start(second)
    call heddle_begin("region")
    call heddle_label("key", "value")
    call heddle_mark("mark")
    call heddle_counter("counter", 2.5d0)
    call heddle_label("key")
    call heddle_end("region")
    call heddle_task_end(second)
    call heddle_task_wait(parent, heddle_children)
    call heddle_pause()
    call heddle_mark("unseen")
    call heddle_resume()
    call heddle_snapshot("ignored")
    call heddle_task_wait_begin(heddle_current_task, heddle_descendants)
    call heddle_task_wait_end(heddle_current_task)
    call heddle_task_end(parent)
    call heddle_phase()
end program
