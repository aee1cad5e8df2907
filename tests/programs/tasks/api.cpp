// Calls all of heddle.hpp. api.f90 does the same.
#include <heddle.hpp>

int main()
{
    heddle::metadata("language", std::string("any"));
    heddle::phase("phase");
    const heddle::task parent("parent"); // @parent
    const heddle::running running(parent);
    const heddle::task first("first", parent), second(std::string("second"));
    second.depend(first);
    first.start();
    first.suspend();
    first.start();
    first.end();
    second.start();
    {
        const heddle::region region(std::string("region"));
        heddle::label("key", "value");
        heddle::mark("mark");
        heddle::counter("counter", 2.5);
        heddle::label("key", nullptr);
    }
    second.end();
    parent.wait();
    heddle::pause();
    heddle::mark("unseen");
    heddle::resume();
    heddle::snapshot("ignored");
    const heddle::waiting waiting(HEDDLE_DESCENDANTS);
}
