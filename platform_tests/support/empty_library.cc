// A shared library that does not pin itself, to be loaded and unloaded.

extern "C" int Answer() { return 42; }
