#include <thread>

int main() {
  int result = 1;
  std::thread([&result] { result = 0; }).join();
  return result;
}
