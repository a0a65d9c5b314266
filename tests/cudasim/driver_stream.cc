// Streams, events, capture and graphs.
#include "driver.h"

namespace cudasim {

enum CaptureMode : int { GlobalMode, ThreadLocalMode, RelaxedMode };

struct Capture {
  Stream* origin;  // null once ended
  CaptureMode mode;
  std::thread::id thread;
  bool invalidated = false;
  std::vector<Work> nodes;
};

namespace {

constexpr u32 nonBlocking = 1, disableTiming = 2;
thread_local CaptureMode threadMode = GlobalMode;

bool isLegacy(const Stream* handle) { return uintptr_t(handle) < 2; }

// Null for the legacy stream.
Stream* lookUp(Stream* handle) {
  Context& context = currentContext();
  if (isLegacy(handle)) return nullptr;
  if (uintptr_t(handle) != 2) return &driver().streams.get(handle);
  static auto& perThread = *new std::map<std::pair<std::thread::id, Context*>, Stream*>;
  Stream*& own = perThread[{std::this_thread::get_id(), &context}];
  return driver().streams.objects.contains(own) ? own : own = driver().streams.add({&context, 0});
}

// Invalidates the captures of the streams that `affected` picks, and fails if there were any.
template <class Test>
void breakCaptures(Status status, const char* why, Test affected) {
  bool any = false;
  for (auto& [handle, stream] : driver().streams.objects)
    if (stream->capture && affected(*stream)) any = stream->capture->invalidated = true;
  if (any) fail(status, why);
}

[[noreturn]] void breakCapture(Capture& capture, Status status, const char* why) {
  capture.invalidated = true;
  fail(status, why);
}

// The stream if it is capturing, otherwise null, for a call that adds work to it.
Stream* capturing(Stream* handle) {
  Stream* stream = lookUp(handle);
  if (!stream)
    breakCaptures(CaptureImplicit, "the legacy stream is used while a blocking stream is capturing",
                  [context = &currentContext()](const Stream& s) {
                    return s.context == context && !(s.flags & nonBlocking);
                  });
  if (!stream || !stream->capture) return nullptr;
  if (stream->capture->invalidated) fail(CaptureInvalidated);
  return stream;
}

void synchronize(Stream* handle) {
  if (Stream* stream = capturing(handle))
    breakCapture(*stream->capture, CaptureUnsupported, "the stream is capturing");
}

Event& completed(Event* handle) {
  Event& event = driver().events.get(handle);
  if (event.context->fault) fail(event.context->fault);
  if (event.capture)
    breakCapture(*event.capture, CapturedEvent, "the event was last recorded in a capture");
  return event;
}

void leaveCapture(std::shared_ptr<Capture> capture) {
  capture->origin = nullptr;
  for (auto& [handle, stream] : driver().streams.objects)
    if (stream->capture == capture) stream->capture = nullptr, stream->after.clear();
}

}  // namespace

void submit(Stream* handle, Work work) {
  Stream* stream = capturing(handle);
  if (!stream) return work();
  stream->after.resize(stream->capture->nodes.size());
  stream->after.push_back(true);
  stream->capture->nodes.push_back(std::move(work));
}

bool isCapturing(Stream* stream) { return capturing(stream); }

void forbidUnsafeDuringCapture() {
  if (threadMode == RelaxedMode) return;
  breakCaptures(CaptureUnsupported, "not permitted while a stream is capturing",
                [](const Stream& s) {
                  const Capture& c = *s.capture;
                  return c.thread == std::this_thread::get_id()
                             ? c.mode != RelaxedMode
                             : c.mode == GlobalMode && threadMode == GlobalMode;
                });
}

void forbidContextSyncDuringCapture() {
  breakCaptures(CaptureUnsupported, "a stream of this context is capturing",
                [context = &currentContext()](const Stream& s) { return s.context == context; });
}

// Streams

API cuStreamCreate(Stream** stream, u32 flags) {
  GUARDED({
    if (flags & ~nonBlocking) fail(InvalidValue, "unknown flags");
    Stream*& out = required(stream);
    out = driver().streams.add({&currentContext(), flags});
  });
}

API cuStreamDestroy_v2(Stream* stream) {
  GUARDED({
    if (auto capture = driver().streams.get(stream).capture; capture && capture->origin == stream)
      leaveCapture(capture);
    driver().streams.remove(stream);
  });
}

API cuStreamCreateWithPriority(Stream** stream, u32 flags, int) {
  return cuStreamCreate(stream, flags);
}
API cuStreamSynchronize(Stream* stream) {
  GUARDED({ synchronize(stream); });
}
API cuStreamQuery(Stream* stream) {
  GUARDED({ synchronize(stream); });
}
API cuStreamGetFlags(Stream* stream, u32* flags) {
  GUARDED({ required(flags) = lookUp(stream) ? lookUp(stream)->flags : 0; });
}
API cuStreamGetCtx(Stream* stream, Context** context) {
  GUARDED({ required(context) = lookUp(stream) ? lookUp(stream)->context : &currentContext(); });
}

API cuLaunchHostFunc(Stream* stream, void (*function)(void*), void* data) {
  GUARDED({ submit(stream, [run = &required(function), data] { run(data); }); });
}

API cuStreamWaitEvent(Stream* handle, Event* awaited, u32 flags) {
  GUARDED({
    Event& event = driver().events.get(awaited);
    Stream* stream = capturing(handle);
    if (!event.capture) {
      constexpr u32 external = 1;
      if (stream && event.time && flags != external)
        breakCapture(*stream->capture, CaptureIsolation,
                     "the event was recorded outside the capture");
      return;
    }
    if (!event.capture->origin)
      fail(CapturedEvent, "the event was recorded in a capture that has ended");
    if (isLegacy(handle))
      breakCapture(*event.capture, CaptureImplicit, "the legacy stream cannot join a capture");
    if (stream && stream->capture != event.capture)
      breakCapture(*stream->capture, CaptureMerge, "the event belongs to another capture");
    stream = lookUp(handle);
    stream->capture = event.capture;
    stream->after.resize(event.capture->nodes.size());
    for (size_t i = 0; i < event.after.size(); i++)
      stream->after[i] = stream->after[i] || event.after[i];
  });
}

// Events

API cuEventCreate(Event** event, u32 flags) {
  GUARDED({
    Event*& out = required(event);
    out = driver().events.add({&currentContext(), flags});
  });
}

API cuEventRecord(Event* handle, Stream* on) {
  GUARDED({
    Event& event = driver().events.get(handle);
    if (Stream* stream = capturing(on))
      event = {event.context, event.flags, {}, stream->capture, stream->after};
    else
      event = {event.context, event.flags, std::chrono::steady_clock::now()};
  });
}

API cuEventDestroy_v2(Event* event) {
  GUARDED({ driver().events.remove(event); });
}
API cuEventSynchronize(Event* event) {
  GUARDED({ completed(event), forbidUnsafeDuringCapture(); });
}
API cuEventQuery(Event* event) {
  GUARDED({ completed(event), forbidUnsafeDuringCapture(); });
}

// Host time, which says nothing about a GPU.
API cuEventElapsedTime_v2(float* milliseconds, Event* start, Event* end) {
  GUARDED({
    for (Event* event : {start, end})
      if (!completed(event).time || event->flags & disableTiming)
        fail(InvalidHandle, "the event is unrecorded or has timing disabled");
    required(milliseconds) =
        std::chrono::duration<float, std::milli>(*end->time - *start->time).count();
  });
}

// Capture and graphs

API cuStreamBeginCapture_v2(Stream* handle, CaptureMode mode) {
  GUARDED({
    Stream* stream = lookUp(handle);
    if (u32(mode) > RelaxedMode) fail(InvalidValue, "unknown capture mode");
    if (!stream) fail(CaptureUnsupported, "the legacy stream cannot be captured");
    if (stream->capture) fail(IllegalState, "the stream is already capturing");
    stream->capture = std::make_shared<Capture>(Capture{stream, mode, std::this_thread::get_id()});
  });
}

API cuStreamEndCapture(Stream* handle, Graph** graph) {
  GUARDED({
    Stream* stream = lookUp(handle);
    if (graph) *graph = nullptr;
    if (!stream || !stream->capture) fail(IllegalState, "the stream is not capturing");
    std::shared_ptr<Capture> capture = stream->capture;
    if (capture->origin != stream)
      breakCapture(*capture, CaptureUnmatched, "the capture began in another stream");
    if (capture->mode != RelaxedMode && capture->thread != std::this_thread::get_id())
      fail(CaptureWrongThread, "the capture began on another thread");
    size_t joined = std::count(stream->after.begin(), stream->after.end(), true);
    leaveCapture(capture);
    std::vector<Work> nodes = std::move(capture->nodes);
    if (capture->invalidated) fail(CaptureInvalidated);
    if (joined < nodes.size())
      fail(CaptureUnjoined, "work forked to another stream was not joined");
    if (graph) *graph = driver().graphs.add({stream->context, std::move(nodes)});
  });
}

API cuStreamIsCapturing(Stream* handle, int* status) {
  GUARDED({
    Stream* stream = lookUp(handle);
    required(status) = !stream || !stream->capture ? 0 : stream->capture->invalidated ? 2 : 1;
    for (auto& [key, other] : driver().streams.objects)
      if (!stream && other->capture && other->context == &currentContext() &&
          !(other->flags & nonBlocking))
        fail(CaptureImplicit);
  });
}

API cuThreadExchangeStreamCaptureMode(CaptureMode* mode) {
  GUARDED({
    if (u32(required(mode)) > RelaxedMode) fail(InvalidValue, "unknown capture mode");
    std::swap(*mode, threadMode);
  });
}

API cuGraphInstantiateWithFlags(GraphExec** executable, Graph* graph, u64) {
  GUARDED({
    currentContext();
    GraphExec*& out = required(executable);
    out = driver().executables.add({driver().graphs.get(graph, InvalidValue)});
  });
}

API cuGraphInstantiate_v2(GraphExec** executable, Graph* graph, void**, char*, size_t) {
  return cuGraphInstantiateWithFlags(executable, graph, 0);
}

API cuGraphLaunch(GraphExec* handle, Stream* stream) {
  GUARDED({
    GraphExec& graph = driver().executables.get(handle, InvalidValue);
    if (Stream* s = capturing(stream))
      breakCapture(*s->capture, CaptureUnsupported, "a graph cannot be launched into a capture");
    for (size_t i = 0; i < graph.nodes.size() && !graph.context->fault; i++) graph.nodes[i]();
  });
}

API cuGraphGetNodes(Graph* graph, void** nodes, size_t* count) {
  GUARDED({
    if (nodes) fail(NotSupported, "nodes can only be counted");
    required(count) = driver().graphs.get(graph, InvalidValue).nodes.size();
  });
}

API cuGraphUpload(GraphExec* graph, Stream* stream) {
  GUARDED({ driver().executables.get(graph, InvalidValue), lookUp(stream); });
}
API cuGraphDestroy(Graph* graph) {
  GUARDED({ driver().graphs.remove(graph, InvalidValue); });
}
API cuGraphExecDestroy(GraphExec* graph) {
  GUARDED({ driver().executables.remove(graph, InvalidValue); });
}

ALIAS(cuStreamDestroy, cuStreamDestroy_v2);
ALIAS(cuEventDestroy, cuEventDestroy_v2);
ALIAS(cuEventElapsedTime, cuEventElapsedTime_v2);
ALIAS(cuGraphInstantiate, cuGraphInstantiate_v2);

}  // namespace cudasim
