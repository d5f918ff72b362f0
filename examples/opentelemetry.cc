// One registration makes OpenTelemetry's active span follow threads and tasks.

#include <array>
#include <cstdint>

#include "absl/log/absl_check.h"
#include "absl/strings/str_format.h"
#include "opentelemetry/context/runtime_context.h"
#include "opentelemetry/trace/default_span.h"
#include "opentelemetry/trace/scope.h"
#include "opentelemetry/trace/tracer.h"
#include "weft/context.h"
#include "weft/thread_pool.h"

namespace {

namespace trace = opentelemetry::trace;
using opentelemetry::context::RuntimeContext;

// In a real program the SDK's tracer makes this.
trace::Scope ActivateSpan(uint8_t id) {
  const std::array<uint8_t, trace::TraceId::kSize> trace_id = {1};
  const std::array<uint8_t, trace::SpanId::kSize> span_id = {id};
  const trace::SpanContext context(trace::TraceId(trace_id),
                                   trace::SpanId(span_id), trace::TraceFlags(),
                                   /*is_remote=*/false);
  return {opentelemetry::nostd::shared_ptr<trace::Span>(
      new trace::DefaultSpan(context))};
}

int ActiveSpan() {
  return trace::Tracer::GetCurrentSpan()->GetContext().span_id().Id()[0];
}

}  // namespace

int main() {
  const weft::Registration registration = weft::AddContextPropagator(
      RuntimeContext::GetCurrent, RuntimeContext::Attach);
  const auto pool = weft::ThreadPool::Create({.threads = 1}).value();
  {
    const trace::Scope scope = ActivateSpan(7);
    ABSL_CHECK_EQ(weft::Spawn(ActiveSpan).value().Join().value(), 7);
    ABSL_CHECK_EQ(pool->Submit(ActiveSpan).value().Get().value(), 7);
  }
  ABSL_CHECK_EQ(pool->Submit(ActiveSpan).value().Get().value(), 0);
  absl::PrintF(
      "The span was active in the thread and in the task, and then gone.\n");
}
