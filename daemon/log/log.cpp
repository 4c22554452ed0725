#include "daemon/log/log.h"

#include <spdlog/cfg/env.h>
#include <spdlog/details/null_mutex.h>
#include <spdlog/sinks/base_sink.h>
#include <spdlog/sinks/stdout_color_sinks.h>
#include <spdlog/spdlog.h>
#include <sys/stat.h>
#include <syslog.h>
#include <unistd.h>

#define SD_JOURNAL_SUPPRESS_LOCATION
#include <systemd/sd-journal.h>

#include <array>
#include <cstdlib>

namespace spotter::daemon {
namespace {

// A stream's name travels as the name of the logger.
class JournalSink final : public spdlog::sinks::base_sink<spdlog::details::null_mutex> {
  void sink_it_(const spdlog::details::log_msg& entry) override {
    constexpr std::array kPriorities{LOG_DEBUG, LOG_DEBUG, LOG_INFO, LOG_WARNING, LOG_ERR, LOG_CRIT};
    const std::string text(entry.payload.begin(), entry.payload.end());
    const std::string stream(entry.logger_name.begin(), entry.logger_name.end());
    sd_journal_send("MESSAGE=%s", text.c_str(), "PRIORITY=%d", kPriorities.at(entry.level),
                    "SYSLOG_IDENTIFIER=spotterd", stream.empty() ? nullptr : "SPOTTER_STREAM=%s",
                    stream.c_str(), nullptr);
  }
  void flush_() override {}
};

// systemd names the journal's socket in a variable, which outlives a redirection of standard error.
bool standard_error_is_journal() {
  const char* named = std::getenv("JOURNAL_STREAM");
  struct stat status {};
  return named != nullptr && ::fstat(STDERR_FILENO, &status) == 0 &&
         fmt::format("{}:{}", status.st_dev, status.st_ino) == named;
}

}  // namespace

void set_up_logging() {
  spdlog::sink_ptr sink = std::make_shared<spdlog::sinks::stderr_color_sink_mt>();
  if (standard_error_is_journal()) sink = std::make_shared<JournalSink>();
  spdlog::set_default_logger(std::make_shared<spdlog::logger>("", sink));
  spdlog::set_pattern("%Y-%m-%d %H:%M:%S.%e %^%l%$: %v");
  spdlog::cfg::load_env_levels();
}

void log(Severity severity, std::string_view text, std::string_view stream) {
  const auto level =
      static_cast<spdlog::level::level_enum>(spdlog::level::debug + static_cast<int>(severity));
  const auto logger = spdlog::default_logger_raw()->clone(std::string(stream));
  logger->log(level, "{}{}{}", stream, stream.empty() ? "" : ": ", text);
}

void log_failure(const std::function<void()>& work) {
  try {
    work();
  } catch (const std::exception& error) {
    log(Severity::error, error.what());
  }
}

}  // namespace spotter::daemon
