#ifndef WEFT_CORE_LOCAL_LOCAL_VALUES_H_
#define WEFT_CORE_LOCAL_LOCAL_VALUES_H_

#include <functional>
#include <memory>
#include <new>
#include <utility>

#include "absl/base/optimization.h"
#include "weft/binding/exceptions.h"
#include "weft/local/local_key.h"

namespace weft::internal {

// A LocalKey whose values are `T`s.
template <typename T, LocalKey::AtExit kAtExit>
class LocalValues {
 public:
  explicit LocalValues(std::function<T()> make) : make_(std::move(make)) {}

  T& Get() {
    T* const value = GetOrNull();
    if (ABSL_PREDICT_FALSE(value == nullptr)) internal::ThrowBadAlloc();
    return *value;
  }

  T* GetOrNull() {
    LocalValue* value = key_.FindQuickly(kAtExit);
    if (ABSL_PREDICT_FALSE(value == nullptr)) {
      value =
          key_.FindOrCreate([this] { return new (std::nothrow) Value(make_); });
      if (value == nullptr) return nullptr;
    }
    return std::addressof(static_cast<Value*>(value)->value);
  }

  template <typename F>
  void ForEach(F& f) {
    key_.ForEach([&f](LocalValue& value) {
      std::invoke(f, static_cast<Value&>(value).value);
    });
  }

 private:
  struct Value final : LocalValue {
    explicit Value(const std::function<T()>& make) : value(make()) {}
    T value;
  };

  const std::function<T()> make_;
  // Last, since a value's destructor may need `make_`.
  LocalKey key_{kAtExit};
};

}  // namespace weft::internal

#endif  // WEFT_CORE_LOCAL_LOCAL_VALUES_H_
