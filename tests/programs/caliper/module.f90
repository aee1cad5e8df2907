! A user of Caliper's Fortran module.
program user
    use caliper_mod
    implicit none
    type(ConfigManager) :: manager
    type(ScopeAnnotation) :: scope
    type(Annotation) :: stage
    character(len=20) :: padded = 'step'
    integer :: i

    manager = ConfigManager_new()
    call manager%add('runtime-reprot')
    if (manager%error()) print '(a)', manager%error_msg()
    call manager%add('runtime-report,region.count')
    call manager%start()
    scope = ScopeAnnotation_begin('main')
    do i = 1, 3
        call cali_begin_region(padded)
        call cali_end_region('step')
    end do
    stage = Annotation_new_with_properties('stage', CALI_ATTR_NESTED)
    call stage%begin_string('first')
    call stage%set_string('second')
    call stage%end()
    call ScopeAnnotation_end(scope)
    call manager%flush()
    call ConfigManager_delete(manager)
end program
