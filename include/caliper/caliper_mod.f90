! caliper_mod: Caliper's Fortran module, for heddle's stand-in. Compile it with your program.
!
! SPDX-License-Identifier: Apache-2.0
module caliper_mod
    use, intrinsic :: iso_c_binding
    implicit none
    private
    public :: ConfigManager, ConfigManager_new, ConfigManager_delete
    public :: ScopeAnnotation, ScopeAnnotation_begin, ScopeAnnotation_end
    public :: Annotation, Annotation_new, Annotation_new_with_properties, Annotation_delete
    public :: cali_begin_region, cali_end_region, cali_begin_phase, cali_end_phase
    public :: cali_begin_int_byname, cali_begin_string_byname, cali_end_byname
    public :: cali_set_global_int_byname, cali_set_global_double_byname, cali_set_global_string_byname
    public :: cali_create_attribute, cali_find_attribute, cali_make_loop_iteration_attribute
    public :: cali_begin_int, cali_begin_string, cali_end
    public :: cali_config_set, cali_config_preset, cali_init, cali_mpi_init, cali_flush

    integer(c_int64_t), parameter, public :: CALI_INV_ID = -1
    integer(c_int), parameter, public :: CALI_TYPE_INT = 2, CALI_TYPE_UINT = 3, CALI_TYPE_STRING = 4, &
        CALI_TYPE_DOUBLE = 6, CALI_TYPE_BOOL = 7, CALI_ATTR_DEFAULT = 0, CALI_ATTR_ASVALUE = 1, &
        CALI_ATTR_SCOPE_PROCESS = 12, CALI_ATTR_SCOPE_THREAD = 20, CALI_ATTR_SKIP_EVENTS = 64, &
        CALI_ATTR_HIDDEN = 128, CALI_ATTR_NESTED = 256, CALI_ATTR_GLOBAL = 512

    type, bind(C) :: capsule
        type(c_ptr) :: address = c_null_ptr
        integer(c_int) :: unused = 0
    end type

    type, bind(C) :: message
        type(capsule) :: owner
        type(c_ptr) :: letters
        integer(c_int) :: kind
        integer(c_size_t) :: length, size
        integer(c_int) :: rank
        integer(c_long) :: shape(7)
    end type

    type :: ConfigManager
        type(capsule), private :: state
    contains
        procedure :: add, error, error_msg, set_default_parameter, start
        procedure :: stop => stop_manager
        procedure :: flush => flush_manager
        procedure :: delete => ConfigManager_delete
    end type

    type :: ScopeAnnotation
        character(len=:), allocatable, private :: name
    contains
        procedure :: end => ScopeAnnotation_end
    end type

    type :: Annotation
        integer(c_int64_t), private :: id = CALI_INV_ID
    contains
        procedure :: begin_int, begin_string, set_int, set_string
        generic :: begin => begin_int, begin_string
        generic :: set => set_int, set_string
        procedure :: end => Annotation_end
        procedure :: delete => Annotation_delete
    end type

    abstract interface
        subroutine takes_text(a) bind(C)
            import
            character(kind=c_char), intent(in) :: a(*)
        end subroutine
        subroutine takes_texts(a, b) bind(C)
            import
            character(kind=c_char), intent(in) :: a(*), b(*)
        end subroutine
        subroutine takes_text_and_int(a, b) bind(C)
            import
            character(kind=c_char), intent(in) :: a(*)
            integer(c_int), value :: b
        end subroutine
        subroutine takes_text_and_real(a, b) bind(C)
            import
            character(kind=c_char), intent(in) :: a(*)
            real(c_double), value :: b
        end subroutine
        subroutine takes_id_and_text(a, b) bind(C)
            import
            integer(c_int64_t), value :: a
            character(kind=c_char), intent(in) :: b(*)
        end subroutine
        integer(c_int64_t) function gives_id(a) bind(C)
            import
            character(kind=c_char), intent(in) :: a(*)
        end function
        subroutine takes_manager(a) bind(C)
            import
            type(capsule) :: a
        end subroutine
    end interface

    procedure(takes_text), bind(C, name="cali_begin_region") :: c_begin_region
    procedure(takes_text), bind(C, name="cali_end_region") :: c_end_region
    procedure(takes_text), bind(C, name="cali_begin_phase") :: c_begin_phase
    procedure(takes_text), bind(C, name="cali_end_phase") :: c_end_phase
    procedure(takes_text), bind(C, name="cali_end_byname") :: c_end_byname
    procedure(takes_text_and_int), bind(C, name="cali_begin_int_byname") :: c_begin_int_byname
    procedure(takes_text_and_int), bind(C, name="cali_set_global_int_byname") :: &
        c_set_global_int_byname
    procedure(takes_text_and_real), bind(C, name="cali_set_global_double_byname") :: &
        c_set_global_double_byname
    procedure(takes_texts), bind(C, name="cali_begin_string_byname") :: &
        c_begin_string_byname
    procedure(takes_texts), bind(C, name="cali_set_global_string_byname") :: &
        c_set_global_string_byname
    procedure(takes_texts), bind(C, name="cali_config_set") :: c_config_set
    procedure(takes_texts), bind(C, name="cali_config_preset") :: c_config_preset
    procedure(takes_id_and_text), bind(C, name="cali_begin_string") :: c_begin_string
    procedure(takes_id_and_text), bind(C, name="cali_set_string") :: c_set_string
    procedure(gives_id), bind(C, name="cali_find_attribute") :: c_find
    procedure(gives_id), bind(C, name="cali_make_loop_iteration_attribute") :: c_make_iteration
    procedure(takes_manager), bind(C, name="cali_ConfigManager_new") :: c_new
    procedure(takes_manager), bind(C, name="cali_ConfigManager_delete") :: c_delete
    procedure(takes_manager), bind(C, name="cali_ConfigManager_start") :: c_start
    procedure(takes_manager), bind(C, name="cali_ConfigManager_stop") :: c_stop
    procedure(takes_manager), bind(C, name="cali_ConfigManager_flush") :: c_flush

    interface
        subroutine cali_init() bind(C)
        end subroutine
        subroutine cali_mpi_init() bind(C)
        end subroutine
        subroutine cali_flush(options) bind(C)
            import
            integer(c_int), value :: options
        end subroutine
        subroutine cali_begin_int(attr_id, val) bind(C)
            import
            integer(c_int64_t), value :: attr_id
            integer(c_int), value :: val
        end subroutine
        subroutine c_set_int(attr_id, val) bind(C, name="cali_set_int")
            import :: c_int, c_int64_t
            integer(c_int64_t), value :: attr_id
            integer(c_int), value :: val
        end subroutine
        subroutine cali_end(attr_id) bind(C)
            import
            integer(c_int64_t), value :: attr_id
        end subroutine
        integer(c_int64_t) function c_create(name, kind, properties) bind(C, name="cali_create_attribute")
            import
            character(kind=c_char), intent(in) :: name(*)
            integer(c_int), value :: kind, properties
        end function
        subroutine c_add(state, configs) bind(C, name="cali_ConfigManager_add")
            import
            type(capsule) :: state
            character(kind=c_char), intent(in) :: configs(*)
        end subroutine
        subroutine c_set_default(state, key, val) bind(C, name="cali_ConfigManager_set_default_parameter")
            import
            type(capsule) :: state
            character(kind=c_char), intent(in) :: key(*), val(*)
        end subroutine
        subroutine c_message(state, found) bind(C, name="cali_ConfigManager_error_msg_bufferify")
            import
            type(capsule) :: state
            type(message), intent(out) :: found
        end subroutine
    end interface

contains

    pure function text(fortran)
        character(len=*), intent(in) :: fortran
        character(len=len_trim(fortran) + 1, kind=c_char) :: text
        text = trim(fortran)//c_null_char
    end function

    subroutine cali_begin_region(name)
        character(len=*), intent(in) :: name
        call c_begin_region(text(name))
    end subroutine

    subroutine cali_end_region(name)
        character(len=*), intent(in) :: name
        call c_end_region(text(name))
    end subroutine

    subroutine cali_begin_phase(name)
        character(len=*), intent(in) :: name
        call c_begin_phase(text(name))
    end subroutine

    subroutine cali_end_phase(name)
        character(len=*), intent(in) :: name
        call c_end_phase(text(name))
    end subroutine

    subroutine cali_end_byname(name)
        character(len=*), intent(in) :: name
        call c_end_byname(text(name))
    end subroutine

    subroutine cali_begin_int_byname(name, val)
        character(len=*), intent(in) :: name
        integer(c_int), intent(in) :: val
        call c_begin_int_byname(text(name), val)
    end subroutine

    subroutine cali_set_global_int_byname(name, val)
        character(len=*), intent(in) :: name
        integer(c_int), intent(in) :: val
        call c_set_global_int_byname(text(name), val)
    end subroutine

    subroutine cali_set_global_double_byname(name, val)
        character(len=*), intent(in) :: name
        real(c_double), intent(in) :: val
        call c_set_global_double_byname(text(name), val)
    end subroutine

    subroutine cali_begin_string_byname(name, val)
        character(len=*), intent(in) :: name
        character(len=*), intent(in) :: val
        call c_begin_string_byname(text(name), text(val))
    end subroutine

    subroutine cali_set_global_string_byname(name, val)
        character(len=*), intent(in) :: name
        character(len=*), intent(in) :: val
        call c_set_global_string_byname(text(name), text(val))
    end subroutine

    subroutine cali_config_set(key, val)
        character(len=*), intent(in) :: key
        character(len=*), intent(in) :: val
        call c_config_set(text(key), text(val))
    end subroutine

    subroutine cali_config_preset(key, val)
        character(len=*), intent(in) :: key
        character(len=*), intent(in) :: val
        call c_config_preset(text(key), text(val))
    end subroutine

    subroutine cali_begin_string(attr_id, val)
        integer(c_int64_t), intent(in) :: attr_id
        character(len=*), intent(in) :: val
        call c_begin_string(attr_id, text(val))
    end subroutine

    integer(c_int64_t) function cali_create_attribute(name, type, prop)
        character(len=*), intent(in) :: name
        integer(c_int), intent(in) :: type, prop
        cali_create_attribute = c_create(text(name), type, prop)
    end function

    integer(c_int64_t) function cali_find_attribute(name)
        character(len=*), intent(in) :: name
        cali_find_attribute = c_find(text(name))
    end function

    integer(c_int64_t) function cali_make_loop_iteration_attribute(name)
        character(len=*), intent(in) :: name
        cali_make_loop_iteration_attribute = c_make_iteration(text(name))
    end function

    type(ScopeAnnotation) function ScopeAnnotation_begin(name) result(scope)
        character(len=*), intent(in) :: name
        scope%name = name
        call cali_begin_region(name)
    end function

    subroutine ScopeAnnotation_end(scope)
        class(ScopeAnnotation) :: scope
        if (.not. allocated(scope%name)) return
        call cali_end_region(scope%name)
        deallocate (scope%name)
    end subroutine

    type(Annotation) function Annotation_new_with_properties(key, properties) result(attribute)
        character(len=*), intent(in) :: key
        integer(c_int), intent(in) :: properties
        attribute%id = cali_create_attribute(key, 0_c_int, properties) ! Its first value gives the type.
    end function

    type(Annotation) function Annotation_new(key) result(attribute)
        character(len=*), intent(in) :: key
        attribute = Annotation_new_with_properties(key, CALI_ATTR_DEFAULT)
    end function

    subroutine Annotation_delete(attribute)
        class(Annotation) :: attribute
        attribute%id = CALI_INV_ID
    end subroutine

    subroutine begin_int(attribute, val)
        class(Annotation) :: attribute
        integer(c_int), intent(in) :: val
        call cali_begin_int(attribute%id, val)
    end subroutine

    subroutine begin_string(attribute, val)
        class(Annotation) :: attribute
        character(len=*), intent(in) :: val
        call cali_begin_string(attribute%id, val)
    end subroutine

    subroutine set_int(attribute, val)
        class(Annotation) :: attribute
        integer(c_int), intent(in) :: val
        call c_set_int(attribute%id, val)
    end subroutine

    subroutine set_string(attribute, val)
        class(Annotation) :: attribute
        character(len=*), intent(in) :: val
        call c_set_string(attribute%id, text(val))
    end subroutine

    subroutine Annotation_end(attribute)
        class(Annotation) :: attribute
        call cali_end(attribute%id)
    end subroutine

    type(ConfigManager) function ConfigManager_new() result(manager)
        call c_new(manager%state)
    end function

    subroutine ConfigManager_delete(manager)
        class(ConfigManager) :: manager
        call c_delete(manager%state)
    end subroutine

    subroutine add(manager, config)
        class(ConfigManager) :: manager
        character(len=*), intent(in) :: config
        call c_add(manager%state, text(config))
    end subroutine

    subroutine set_default_parameter(manager, option, val)
        class(ConfigManager) :: manager
        character(len=*), intent(in) :: option, val
        call c_set_default(manager%state, text(option), text(val))
    end subroutine

    function error_msg(manager)
        class(ConfigManager) :: manager
        character(len=:), allocatable :: error_msg
        type(message) :: found
        character(kind=c_char), pointer :: letters(:)
        integer :: i
        call c_message(manager%state, found)
        call c_f_pointer(found%letters, letters, [found%length])
        allocate (character(len=size(letters)) :: error_msg)
        do i = 1, size(letters)
            error_msg(i:i) = letters(i)
        end do
    end function

    logical function error(manager)
        class(ConfigManager) :: manager
        error = len(manager%error_msg()) > 0
    end function

    subroutine start(manager)
        class(ConfigManager) :: manager
        call c_start(manager%state)
    end subroutine

    subroutine stop_manager(manager)
        class(ConfigManager) :: manager
        call c_stop(manager%state)
    end subroutine

    subroutine flush_manager(manager)
        class(ConfigManager) :: manager
        call c_flush(manager%state)
    end subroutine
end module
