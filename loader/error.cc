#include "loader/error.h"

#include <memory>

namespace fluorite::loader {

Error::Error(const std::string& subject, const std::string& cause, const std::string& remedy)
    : std::runtime_error(subject + "\n  cause:  " + cause + "\n  remedy: " + remedy) {}

void check(fluorite_status* status) {
  if (!status) return;
  const std::unique_ptr<fluorite_status, void (*)(fluorite_status*)> owner(status,
                                                                           fluorite_status_free);
  throw Error(status->message);
}

}  // namespace fluorite::loader
