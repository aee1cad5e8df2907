// gcc gives such tasks a function that copies their data, which libomp forgets under if(0).
#include <cstdio>
#include <string>

int main(int argc, char **)
{
    std::string text(100, 'x');
    std::size_t sum = 0;
#pragma omp parallel
#pragma omp single
    for (int i = 0; i < 4; i++) {
#pragma omp task if (i % 2 < argc - 1) firstprivate(text) shared(sum)
        {
            text += "y";
#pragma omp atomic
            sum += text.size();
        }
    }
    std::printf("%zu %zu\n", sum, text.size());
}
