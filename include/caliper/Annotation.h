// Annotation.h: the C++ classes behind Caliper's macros.
//
// SPDX-License-Identifier: Apache-2.0
#ifndef HEDDLE_CALI_ANNOTATION_H
#define HEDDLE_CALI_ANNOTATION_H

#include "cali_variant.h"

namespace cali
{

class Variant
{
  public:
    Variant() : value_(cali_make_empty_variant()) {}
    Variant(const cali_variant_t &value) : value_(value) {}
    explicit Variant(bool value) : value_(cali_make_variant_from_bool(value)) {}
    explicit Variant(int value) : value_(cali_make_variant_from_int(value)) {}
    explicit Variant(long value) : value_(cali_make_variant_from_int64(value)) {}
    explicit Variant(unsigned value) : value_(cali_make_variant_from_uint(value)) {}
    explicit Variant(unsigned long value) : value_(cali_make_variant_from_uint(value)) {}
    explicit Variant(double value) : value_(cali_make_variant_from_double(value)) {}
    explicit Variant(const char *value) : value_(cali_make_variant_from_string(value)) {}
    Variant(cali_attr_type type, const void *value, size_t size)
        : value_(cali_make_variant(type, value, size))
    {
    }
    cali_variant_t c_variant() const { return value_; }

  private:
    cali_variant_t value_;
};

/** A region that ends with its block. */
class ScopeAnnotation
{
  public:
    explicit ScopeAnnotation(const char *name);
    ScopeAnnotation(const ScopeAnnotation &) = delete;
    ScopeAnnotation &operator=(const ScopeAnnotation &) = delete;
    ~ScopeAnnotation();
};

/** The same. */
class Function
{
  public:
    Function(const char *name);
    Function(const Function &) = delete;
    Function &operator=(const Function &) = delete;
    ~Function();
};

/** A region whose iterations are labelled and counted. */
class Loop
{
  public:
    class Iteration
    {
      public:
        ~Iteration();

      private:
        friend class Loop;
        uintptr_t attribute_;
    };

    Loop(const char *name);
    Loop(const Loop &other);
    ~Loop();
    Iteration iteration(int number) const;
    void end();

  private:
    friend class Iteration;
    uintptr_t state_;
};

/** An attribute, which takes the type of its first value. */
class Annotation
{
  public:
    /** Ends the annotation's value with its block. */
    class Guard
    {
      public:
        Guard(Annotation &annotation);
        Guard(const Guard &) = delete;
        Guard &operator=(const Guard &) = delete;
        ~Guard();

      private:
        friend class Annotation;
        uintptr_t attribute_;
    };
    typedef Guard AutoScope;

    Annotation(const char *name, int properties = 0);
    Annotation(const Annotation &other);
    Annotation &operator=(const Annotation &other);
    ~Annotation();

    Annotation &begin();
    Annotation &begin(const Variant &value);
    Annotation &set(const Variant &value);
    template <typename Value> Annotation &begin(const Value &value)
    {
        return begin(Variant(value));
    }
    template <typename Value> Annotation &set(const Value &value) { return set(Variant(value)); }
    void end();

  private:
    friend class Guard;
    uintptr_t attribute_;
};

} // namespace cali

#define CALI_JOIN_(a, b) a##b
#define CALI_SCOPE_VARIABLE_(line) CALI_JOIN_(cali_scope_, line)

#define CALI_CXX_MARK_FUNCTION const cali::Function cali_function_(__func__)
#define CALI_CXX_MARK_SCOPE(name) const cali::ScopeAnnotation CALI_SCOPE_VARIABLE_(__LINE__)((name))
#define CALI_CXX_MARK_LOOP_BEGIN(handle, name) cali::Loop cali_loop_of_##handle((name))
#define CALI_CXX_MARK_LOOP_ITERATION(handle, number)                             \
    const cali::Loop::Iteration &cali_step_of_##handle __attribute__((unused)) = \
        cali_loop_of_##handle.iteration(static_cast<int>(number))
#define CALI_CXX_MARK_LOOP_END(handle) cali_loop_of_##handle.end()

#endif
