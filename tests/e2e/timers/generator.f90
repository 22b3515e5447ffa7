! An event generator in miniature: Fortran samples the events, and C++ weighs them.
program generator
  use, intrinsic :: iso_c_binding, only: c_int
  use cubisect_timers
  implicit none
  interface
    subroutine weigh(events) bind(c)
      import :: c_int
      integer(c_int), value :: events
    end subroutine
    subroutine wait_ms(milliseconds) bind(c)
      import :: c_int
      integer(c_int), value :: milliseconds
    end subroutine
  end interface
  integer :: batch

  call cubisect_timer_start("generate")
  do batch = 1, 2
    call cubisect_timer_start("sample")
    call wait_ms(25)
    call cubisect_timer_stop("sample", items=32)
    call weigh(32)
  end do
  call cubisect_timer_stop("generate")
end program
