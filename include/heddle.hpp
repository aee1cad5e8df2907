// heddle.hpp: all of heddle.h for C++11. Names may be C strings or std::string.
//
// SPDX-License-Identifier: Apache-2.0
#ifndef HEDDLE_HPP
#define HEDDLE_HPP

#include "heddle.h"

#include <string>

#if defined(__GNUC__) && (!defined(__clang__) || __clang_major__ >= 9)
#define HEDDLE_CALLERS_FILE_ __builtin_FILE()
#define HEDDLE_CALLERS_LINE_ __builtin_LINE()
#else
#define HEDDLE_CALLERS_FILE_ nullptr
#define HEDDLE_CALLERS_LINE_ 0
#endif

#ifdef __GNUC__ // Under --calls, these must not show as calls of their own.
#define HEDDLE_THIN_ inline __attribute__((always_inline, no_instrument_function))
#else
#define HEDDLE_THIN_ inline
#endif

namespace heddle
{

/** Borrows either kind of string for the length of a call. */
class text
{
  public:
    HEDDLE_THIN_ text(const char *bytes) : data_(bytes) {}
    HEDDLE_THIN_ text(const std::string &string) : data_(string.c_str()) {}
    HEDDLE_THIN_ const char *data() const { return data_; }

  private:
    const char *data_;
};

HEDDLE_THIN_ void begin(text name) { heddle_begin(name.data()); }
HEDDLE_THIN_ void end(text name) { heddle_end(name.data()); }
HEDDLE_THIN_ void mark(text name) { heddle_mark(name.data()); }
HEDDLE_THIN_ void counter(text name, double value) { heddle_counter(name.data(), value); }
HEDDLE_THIN_ void metadata(text key, text value) { heddle_metadata(key.data(), value.data()); }
HEDDLE_THIN_ void label(text key, text value) { heddle_label(key.data(), value.data()); }
HEDDLE_THIN_ void pause() { heddle_pause(); }
HEDDLE_THIN_ void resume() { heddle_resume(); }
HEDDLE_THIN_ void snapshot(text reason) { heddle_snapshot(reason.data()); }
HEDDLE_THIN_ void phase(text name) { heddle_phase(name.data()); }

/** A region that ends with the object. A C string must last as long; a std::string is copied. */
class region
{
  public:
    HEDDLE_THIN_ explicit region(const char *name) : name_(name) { begin(name_); }
    HEDDLE_THIN_ explicit region(std::string name)
        : copy_(static_cast<std::string &&>(name)), name_(copy_.c_str())
    {
        begin(name_);
    }
    HEDDLE_THIN_ ~region() { end(name_); }
    region(const region &) = delete;
    region &operator=(const region &) = delete;

  private:
    std::string copy_;
    const char *name_;
};

/** A handle, which may be copied to any thread. The default one is what the thread is running. */
class task
{
  public:
    HEDDLE_THIN_ task() : handle_(HEDDLE_CURRENT_TASK) {}
    HEDDLE_THIN_ explicit task(text name, task parent = task(),
                               const char *file = HEDDLE_CALLERS_FILE_,
                               int line = HEDDLE_CALLERS_LINE_)
        : handle_(heddle_task_create_at(parent.handle_, name.data(), file, line))
    {
    }

    HEDDLE_THIN_ void start() const { heddle_task_start(handle_); }
    HEDDLE_THIN_ void suspend() const { heddle_task_suspend(handle_); }
    HEDDLE_THIN_ void end() const { heddle_task_end(handle_); }
    HEDDLE_THIN_ void depend(task before) const { heddle_task_depend(handle_, before.handle_); }
    HEDDLE_THIN_ void wait(heddle_awaited awaited = HEDDLE_CHILDREN) const
    {
        heddle_task_wait(handle_, awaited);
    }
    HEDDLE_THIN_ heddle_task handle() const { return handle_; }

  private:
    heddle_task handle_;
};

/** Starts a task, and ends it with the object. */
class running
{
  public:
    HEDDLE_THIN_ explicit running(task started) : task_(started) { task_.start(); }
    HEDDLE_THIN_ ~running() { task_.end(); }
    running(const running &) = delete;
    running &operator=(const running &) = delete;

  private:
    task task_;
};

/** A wait that lasts as long as the object. */
class waiting
{
  public:
    HEDDLE_THIN_ explicit waiting(heddle_awaited awaited = HEDDLE_CHILDREN, task waiter = task())
        : task_(waiter)
    {
        heddle_task_wait_begin(task_.handle(), awaited);
    }
    HEDDLE_THIN_ ~waiting() { heddle_task_wait_end(task_.handle()); }
    waiting(const waiting &) = delete;
    waiting &operator=(const waiting &) = delete;

  private:
    task task_;
};

} // namespace heddle

#endif // HEDDLE_HPP
