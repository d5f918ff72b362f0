// The few CoreFoundation calls with which Abseil finds the local time zone.
// zig has macOS's C library but none of its frameworks. At run time these come
// from the real one, which core_foundation.tbd names.

#ifndef WEFT_TOOLS_TOOLCHAINS_CORE_FOUNDATION_H_
#define WEFT_TOOLS_TOOLCHAINS_CORE_FOUNDATION_H_

extern "C" {

using CFIndex = long;
using CFStringEncoding = unsigned int;
using CFStringRef = const struct __CFString*;
using CFTimeZoneRef = const struct __CFTimeZone*;

constexpr CFStringEncoding kCFStringEncodingUTF8 = 0x08000100;

void CFRelease(const void* object);
unsigned char CFStringGetCString(CFStringRef string, char* buffer, CFIndex size,
                                 CFStringEncoding encoding);
CFIndex CFStringGetLength(CFStringRef string);
CFIndex CFStringGetMaximumSizeForEncoding(CFIndex length,
                                          CFStringEncoding encoding);
CFTimeZoneRef CFTimeZoneCopyDefault();
CFStringRef CFTimeZoneGetName(CFTimeZoneRef zone);

}  // extern "C"

#endif  // WEFT_TOOLS_TOOLCHAINS_CORE_FOUNDATION_H_
