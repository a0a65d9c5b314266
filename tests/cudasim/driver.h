// The driver API's objects. One lock guards them all, and work runs to completion inside the call
// that submits it, unless its stream is being captured.
#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <mutex>
#include <thread>

#include "module.h"

#define API extern "C" [[gnu::visibility("default")]] Status
// Another exported name for an entry point defined earlier in the same file.
#define ALIAS(name, target) \
  extern "C" [[gnu::visibility("default"), gnu::alias(#target)]] decltype(target) name

namespace cudasim {

struct Context {
  Status fault = Success;  // sticky
  bool active = true;
  u32 flags = 0;
};

struct KernelHandle {
  Context* context;
  std::shared_ptr<Module> module;
  const Kernel* kernel;
  u32 dynamicSharedLimit;
};

struct ModuleHandle {
  Context* context;
  std::shared_ptr<Module> module;
  std::map<std::string, KernelHandle*> functions;
};

using Work = std::function<void()>;

struct Graph {
  Context* context;
  std::vector<Work> nodes;  // in an order that respects their dependencies
};

struct GraphExec : Graph {};

struct Capture;

struct Stream {
  Context* context;
  u32 flags;
  std::shared_ptr<Capture> capture;
  std::vector<bool> after;  // the captured nodes that its next one follows
};

struct Event {
  Context* context;
  u32 flags;
  std::optional<std::chrono::steady_clock::time_point> time;
  std::shared_ptr<Capture> capture;  // if last recorded in one
  std::vector<bool> after;
};

// The live objects of one kind; handles from the client are checked against it.
template <class T>
class Registry {
 public:
  std::map<const T*, std::unique_ptr<T>> objects;

  T* add(T object) {
    auto owned = std::make_unique<T>(std::move(object));
    return (objects[owned.get()] = std::move(owned)).get();
  }
  T& get(T* handle, Status otherwise = InvalidHandle) {
    if (!objects.contains(handle))
      fail(otherwise, "the handle is null, destroyed or of the wrong kind");
    return *handle;
  }
  void remove(T* handle, Status otherwise = InvalidHandle) {
    objects.erase(&get(handle, otherwise));
  }
  void removeAll(const Context* context) {
    std::erase_if(objects, [&](const auto& entry) { return entry.second->context == context; });
  }
};

struct Driver {
  std::recursive_mutex lock;
  bool initialized = false;
  Registry<Context> contexts;
  Context* primary = nullptr;
  u32 primaryUsers = 0;
  Registry<ModuleHandle> modules;
  Registry<KernelHandle> kernels;
  Registry<Stream> streams;
  Registry<Event> events;
  Registry<Graph> graphs;
  Registry<GraphExec> executables;
};

Driver& driver();

// Runs an entry point's body under the lock, and turns what it throws into a status.
Status guarded(const char* name, const std::function<void()>& body);
void printError(const char* name, const Error& error);
#define GUARDED(...) return guarded(__func__, [&] __VA_ARGS__)

// Fails if the thread has no context, or with the sticky error of the one it has.
Context& currentContext();

template <class T>
T& required(T* pointer) {
  if (!pointer) fail(InvalidValue, "null pointer argument");
  return *pointer;
}

// Runs the work now, or adds it to the stream's capture.
void submit(Stream* stream, Work work);
bool isCapturing(Stream* stream);
// For calls that a capture forbids: those that may synchronize implicitly, and those that do.
void forbidUnsafeDuringCapture();
void forbidContextSyncDuringCapture();

}  // namespace cudasim
