// A Kokkos program that knows of no profiler.
#include <Kokkos_Core.hpp>

#include <cstdio>

int main(int argc, char **argv) // NOLINT(bugprone-exception-escape)
{
    const Kokkos::ScopeGuard kokkos(argc, argv);
    const int size = 1000;
    const Kokkos::View<double *> field("field", size), saved("saved", size);
    Kokkos::Profiling::pushRegion("solve");
    for (int step = 0; step < 3; step++)
        Kokkos::parallel_for("advance", size, [=](int i) { field(i) += 1; });
    double sum = 0;
    Kokkos::parallel_reduce(
        "norm", size, [=](int i, double &part) { part += field(i); }, sum);
    Kokkos::deep_copy(saved, field);
    Kokkos::Profiling::popRegion();
    std::printf("%.0f\n", sum);
} // NOLINT(clang-analyzer-cplusplus.NewDeleteLeaks): the analyser cannot follow a view's count.
