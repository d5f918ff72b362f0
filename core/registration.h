#ifndef WEFT_CORE_REGISTRATION_H_
#define WEFT_CORE_REGISTRATION_H_

#include <memory>

namespace weft {

// Keeps a hook or a propagator registered until it is destroyed. Move-only.
class [[nodiscard]] Registration {
 public:
  Registration() = default;
  Registration(const void* entry, void (*remove)(const void* entry))
      : entry_(entry, remove) {}

 private:
  std::unique_ptr<const void, void (*)(const void*)> entry_{nullptr, nullptr};
};

}  // namespace weft

#endif  // WEFT_CORE_REGISTRATION_H_
