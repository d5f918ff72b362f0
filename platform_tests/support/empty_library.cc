// A shared library that does not pin itself, to be loaded and unloaded.

#ifdef _WIN32
extern "C" __declspec(dllexport) unsigned __stdcall Answer(void* /*unused*/) {
  return 42;
}
#else
extern "C" int Answer() { return 42; }
#endif
