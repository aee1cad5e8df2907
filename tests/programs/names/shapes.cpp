// C++ names: a namespace, a template, overloads and an inlined member; and scopes that throw.
#include "../sampling/spin.h"

#include <heddle.h>
#include <string>

namespace shapes
{
template <typename Number> struct Grid {
    __attribute__((always_inline)) void touch() const { spin_ms(60); }
    REAL_FRAME void sweep(int /*unused*/) const { touch(); }
    REAL_FRAME void sweep(double /*unused*/) const { spin_ms(60); }
};
} // namespace shapes

int main()
{
    const std::string name = "outer";
    HEDDLE_SCOPE(name.c_str());
    const shapes::Grid<float> grid{};
    try {
        HEDDLE_SCOPE("throws");
        grid.sweep(1);
        throw 1;
    } catch (int) {
        HEDDLE_SCOPE("catches");
        grid.sweep(1.0);
    }
    return 0;
}
